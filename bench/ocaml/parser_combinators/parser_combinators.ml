(* Parser combinators, with a grammar for spreadsheets: rows of cells that hold numbers, text and
   formulas. Random sheets are parsed and evaluated, and then damaged to exercise the errors. *)

module Parser = struct
  type 'a reply = Parsed of 'a * int | Failed of int * string
  type 'a t = string -> int -> 'a reply

  let return value : _ t = fun _ at -> Parsed (value, at)

  let ( >>= ) (p : _ t) next : _ t =
   fun text at ->
    match p text at with
    | Parsed (value, after) -> next value text after
    | Failed (where, wanted) -> Failed (where, wanted)

  let ( let* ) = ( >>= )
  let ( <$> ) f p = p >>= fun value -> return (f value)
  let ( <*> ) pf p = pf >>= fun f -> f <$> p
  let ( *> ) p q = p >>= fun _ -> q
  let ( <* ) p q = p >>= fun value -> q *> return value

  (* A parser that fails after consuming input is committed, which keeps errors near their cause. *)
  let ( <|> ) (p : _ t) (q : _ t) : _ t =
   fun text at -> match p text at with Failed (where, _) when where = at -> q text at | r -> r

  let fail wanted : _ t = fun _ at -> Failed (at, wanted)
  let choice wanted options = List.fold_right ( <|> ) options (fail wanted)

  let satisfy wanted test : char t =
   fun text at ->
    if at < String.length text && test text.[at] then Parsed (text.[at], at + 1)
    else Failed (at, wanted)

  let take_while test : string t =
   fun text at ->
    let rec stop i = if i < String.length text && test text.[i] then stop (i + 1) else i in
    let after = stop at in
    Parsed (String.sub text at (after - at), after)

  let take_some wanted test = take_while test >>= function "" -> fail wanted | s -> return s
  let char c = satisfy (Printf.sprintf "%C" c) (Char.equal c)
  let optional default p = p <|> return default
  let rec many p = optional [] (p >>= fun first -> List.cons first <$> many p)
  let separated_by separator p = List.cons <$> p <*> many (separator *> p)

  let chain_left operand operator =
    let rec rest left =
      optional left (operator >>= fun f -> operand >>= fun right -> rest (f left right))
    in
    operand >>= rest

  let fix define =
    let rec parser = lazy (define (fun text at -> Lazy.force parser text at)) in
    Lazy.force parser

  let run (p : _ t) text =
    match p text 0 with
    | Parsed (value, at) when at = String.length text -> Ok value
    | Parsed (_, at) -> Error (at, "the end")
    | Failed (at, wanted) -> Error (at, wanted)
end

type formula =
  | Number of int
  | Cell of int * int
  | Negate of formula
  | Binary of (int -> int -> int) * formula * formula
  | Call of string * formula list

type cell = Empty | Text of string | Formula of formula

let sheet =
  let open Parser in
  let between low high c = low <= c && c <= high in
  let token p = p <* take_while (Char.equal ' ') in
  let symbol c = token (char c) in
  let number = token (int_of_string <$> take_some "a digit" (between '0' '9')) in
  let bracketed p = symbol '(' *> p <* symbol ')' in
  let operator c f = symbol c *> return (fun a b -> Binary (f, a, b)) in
  let reference =
    let* column = satisfy "a column" (between 'A' 'Z') in
    let* row = number in
    return (Cell (row, Char.code column - Char.code 'A'))
  in
  let formula =
    fix (fun formula ->
        let call =
          let* name = token (take_some "a name" (between 'a' 'z')) in
          let* arguments = bracketed (separated_by (symbol ',') formula) in
          return (Call (name, arguments))
        in
        let atom =
          choice "an operand" [ (fun n -> Number n) <$> number; reference; call; bracketed formula ]
        in
        let factor = symbol '-' *> ((fun f -> Negate f) <$> atom) <|> atom in
        let term = chain_left factor (operator '*' ( * )) in
        chain_left term (operator '+' ( + ) <|> operator '-' ( - )))
  in
  let text = char '"' *> take_while (fun c -> c <> '"') <* symbol '"' in
  let cell =
    optional Empty
      (choice "a cell"
         [ (fun s -> Text s) <$> text; (fun n -> Formula (Number n)) <$> number;
           (fun f -> Formula f) <$> symbol '=' *> formula ])
  in
  many (separated_by (symbol ';') cell <* char '\n')

let evaluate rows =
  let values = Hashtbl.create 64 in
  let rec value = function
    | Number n -> n
    | Cell (row, column) -> Option.value (Hashtbl.find_opt values (row, column)) ~default:0
    | Negate f -> -value f
    | Binary (f, a, b) -> f (value a) (value b) mod 10_007
    | Call ("max", items) -> List.fold_left Int.max min_int (List.map value items)
    | Call (_, items) -> List.fold_left ( + ) 0 (List.map value items)
  in
  let content = function Empty -> 0 | Text s -> String.length s | Formula f -> value f in
  let store row column cell = Hashtbl.replace values (row, column) (content cell) in
  List.iteri (fun row -> List.iteri (store row)) rows;
  Hashtbl.fold (fun _ -> ( + )) values 0

let seed = ref 7

let random bound =
  seed := ((!seed * 1_103_515_245) + 12_345) land 0x3FFF_FFFF;
  (!seed lsr 8) mod bound

let pick options = options.(random (Array.length options))

let random_sheet rows =
  let out = Buffer.create 1024 in
  let add = Buffer.add_string out in
  let rec formula row depth =
    let part before = add before; formula row (depth - 1) in
    match random (if depth = 0 then 2 else 7) with
    | 0 -> add (string_of_int (random 1000))
    | 1 -> add (pick [| "A"; "B"; "C"; "D"; "E" |]); add (string_of_int (random (row + 1)))
    | 2 -> part (pick [| "("; "-(" |]); add ")"
    | 3 -> part (pick [| "sum("; "max(" |]); part ", "; part ", "; add ")"
    | _ -> part ""; part (pick [| " + "; " - "; " * " |])
  in
  for row = 0 to rows - 1 do
    for column = 0 to 4 do
      (match random 6 with
      | 0 -> add (pick [| ""; {|"total"|}; {|"north; south"|} |])
      | 1 -> add (string_of_int (random 100_000))
      | _ -> add "="; formula row 4);
      add (if column = 4 then "\n" else "; ")
    done
  done;
  Buffer.contents out

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 250 in
  let bytes = ref 0 and total = ref 0 and errors = ref [] in
  let read text =
    bytes := !bytes + String.length text;
    match Parser.run sheet text with
    | Ok rows -> total := !total + evaluate rows
    | Error error -> errors := error :: !errors
  in
  for i = 1 to n do
    let text = random_sheet (2 + (i mod 50)) in
    let damaged = random (String.length text) in
    read text;
    read (String.mapi (fun at c -> if at = damaged then '?' else c) text)
  done;
  Printf.printf "%d bytes read, with cells that add up to %d\n" !bytes !total;
  List.sort_uniq String.compare (List.map snd !errors)
  |> List.iter (fun wanted ->
         let places = List.map fst (List.filter (fun (_, w) -> w = wanted) !errors) in
         Printf.printf "expected %s: %d times, furthest at %d\n" wanted (List.length places)
           (List.fold_left max 0 places))
