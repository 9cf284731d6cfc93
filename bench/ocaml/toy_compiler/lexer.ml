type token = Word of string | Digits of int | Sign of string

let is_digit c = c >= '0' && c <= '9'
let is_letter c = (c >= 'a' && c <= 'z') || c = '_'
let double_signs = [ "=="; "!="; "<="; ">="; "&&"; "||" ]

let tokenise text =
  let length = String.length text in
  let rec skip accept i = if i < length && accept text.[i] then skip accept (i + 1) else i in
  let rec scan tokens i =
    let take stop make = scan (make (String.sub text i (stop - i)) :: tokens) stop in
    if i >= length then List.rev tokens
    else
      match text.[i] with
      | ' ' | '\n' -> scan tokens (i + 1)
      | '#' -> scan tokens (skip (fun c -> c <> '\n') i)
      | c when is_digit c -> take (skip is_digit i) (fun s -> Digits (int_of_string s))
      | c when is_letter c -> take (skip (fun c -> is_letter c || is_digit c) i) (fun s -> Word s)
      | _ ->
          let double = i + 1 < length && List.mem (String.sub text i 2) double_signs in
          take (if double then i + 2 else i + 1) (fun s -> Sign s)
  in
  scan [] 0

let describe = function Word text | Sign text -> text | Digits n -> string_of_int n
