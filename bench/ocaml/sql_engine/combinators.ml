type 'a t = string -> int -> ('a * int) option

let return result _ position = Some (result, position)
let fail _ _ = None

let ( let* ) parser continue text position =
  match parser text position with Some (result, next) -> continue result text next | None -> None

let ( let+ ) parser f = ( let* ) parser (fun result -> return (f result))
let ( *> ) first second = ( let* ) first (fun _ -> second)
let ( <* ) first second = ( let* ) first (fun result -> second *> return result)

let ( <|> ) first second text position =
  match first text position with None -> second text position | success -> success

let fix make =
  let rec parser = lazy (make (fun text position -> Lazy.force parser text position)) in
  Lazy.force parser

let rec skip accept text i = if i < String.length text && accept text.[i] then skip accept text (i + 1) else i
let skip_blanks = skip (fun c -> c = ' ' || c = '\n')

let token accept text position =
  let stop = skip accept text position in
  if stop = position then None else Some (String.sub text position (stop - position), skip_blanks text stop)

let literal word text position =
  let length = String.length word in
  if position + length <= String.length text && String.sub text position length = word then
    Some (word, skip_blanks text (position + length))
  else None

let one_of words = List.fold_right (fun word others -> literal word <|> others) words fail

let rec separated ~by item =
  let* first = item in
  let+ rest = literal by *> separated ~by item <|> return [] in
  first :: rest

let chain operand operator =
  let rec extend left =
    (let* combine = operator in
     let* right = operand in
     extend (combine left right))
    <|> return left
  in
  ( let* ) operand extend

let parse parser text =
  match parser text (skip_blanks text 0) with
  | Some (result, stop) when stop = String.length text -> Some result
  | _ -> None
