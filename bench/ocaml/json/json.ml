(* A parser: prints generated JSON documents, reads them back by recursive descent, and queries
   the result. *)

type json =
  [ `Null
  | `Bool of bool
  | `Int of int
  | `Float of float
  | `String of string
  | `List of json list
  | `Object of (string * json) list ]

let write_string out text =
  Buffer.add_char out '"';
  String.iter
    (function
      | '"' -> Buffer.add_string out "\\\""
      | '\\' -> Buffer.add_string out "\\\\"
      | c when c < ' ' -> Printf.bprintf out "\\u%04x" (Char.code c)
      | c -> Buffer.add_char out c)
    text;
  Buffer.add_char out '"'

let write_items out opening closing write items =
  Buffer.add_char out opening;
  List.iteri
    (fun i item ->
      if i > 0 then Buffer.add_string out ", ";
      write item)
    items;
  Buffer.add_char out closing

let rec write out : json -> unit = function
  | `Null -> Buffer.add_string out "null"
  | `Bool b -> Buffer.add_string out (string_of_bool b)
  | `Int n -> Buffer.add_string out (string_of_int n)
  | `Float x -> Printf.bprintf out "%.3f" x
  | `String text -> write_string out text
  | `List items -> write_items out '[' ']' (write out) items
  | `Object members ->
      let write_member (key, item) =
        write_string out key;
        Buffer.add_string out ": ";
        write out item
      in
      write_items out '{' '}' write_member members

exception Syntax_error of int * string

type cursor = { text : string; mutable position : int }

let fail cursor expected = raise (Syntax_error (cursor.position, expected))
let advance cursor = cursor.position <- cursor.position + 1

let peek cursor =
  if cursor.position < String.length cursor.text then Some cursor.text.[cursor.position] else None

let take_while accept cursor =
  let start = cursor.position in
  while Option.fold ~none:false ~some:accept (peek cursor) do
    advance cursor
  done;
  String.sub cursor.text start (cursor.position - start)

let rec next cursor =
  match peek cursor with
  | Some (' ' | '\n' | '\t') ->
      advance cursor;
      next cursor
  | Some c -> c
  | None -> fail cursor "more input"

let expect cursor c = if next cursor = c then advance cursor else fail cursor (String.make 1 c)

let read_string cursor =
  let rec pieces () =
    let plain = take_while (fun c -> c <> '"' && c <> '\\') cursor in
    let stop = next cursor in
    advance cursor;
    if stop = '"' then [ plain ]
    else
      let escaped, length =
        match next cursor with
        | 'u' -> (Char.chr (int_of_string ("0x" ^ String.sub cursor.text (cursor.position + 1) 4)), 5)
        | c -> (c, 1)
      in
      cursor.position <- cursor.position + length;
      plain :: String.make 1 escaped :: pieces ()
  in
  expect cursor '"';
  String.concat "" (pieces ())

let read_items cursor closing read =
  let rec more items =
    let items = read cursor :: items in
    if next cursor = closing then List.rev items
    else (
      expect cursor ',';
      more items)
  in
  advance cursor;
  let items = if next cursor = closing then [] else more [] in
  advance cursor;
  items

let rec read cursor : json =
  match next cursor with
  | '"' -> `String (read_string cursor)
  | '[' -> `List (read_items cursor ']' read)
  | '{' -> `Object (read_items cursor '}' read_member)
  | _ -> (
      let in_word = function 'a' .. 'z' | '0' .. '9' | '.' | '-' -> true | _ -> false in
      match take_while in_word cursor with
      | "null" -> `Null
      | "true" -> `Bool true
      | "false" -> `Bool false
      | word when String.contains word '.' -> `Float (float_of_string word)
      | word -> ( match int_of_string_opt word with Some n -> `Int n | None -> fail cursor "a value"))

and read_member cursor =
  let key = read_string cursor in
  expect cursor ':';
  (key, read cursor)

let keys = [| "id"; "name"; "price"; "tags"; "children"; "owner"; "visible"; "note" |]
let phrases = [| "plain text"; "a \"quoted\" word"; "two\nlines"; "C:\\temp"; ""; "somewhat longer" |]
let pick choices = choices.(Random.int (Array.length choices))

let rec document depth : json =
  match Random.int (if depth = 0 then 8 else 16) with
  | 0 -> `Null
  | 1 -> `Bool (Random.bool ())
  | 2 -> `Float (float (Random.int 8000) /. 8.)
  | 3 | 4 -> `Int (Random.int 200_000 - 1000)
  | 5 | 6 | 7 -> `String (pick phrases)
  | 8 | 9 | 10 -> `List (List.init (Random.int 8) (fun _ -> document (depth - 1)))
  | _ -> `Object (List.init (Random.int 8) (fun i -> (keys.(i), document (depth - 1))))

let rec sum_of key : json -> float = function
  | `List items -> List.fold_left (fun sum item -> sum +. sum_of key item) 0. items
  | `Object members ->
      let own =
        match List.assoc_opt key members with Some (`Int n) -> float n | Some (`Float x) -> x | _ -> 0.
      in
      own +. sum_of key (`List (List.map snd members))
  | _ -> 0.

let () =
  let documents = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 500 in
  let bytes = ref 0 and intact = ref 0 and prices = ref 0. and broken_at = ref 0 in
  Random.init 13;
  for _ = 1 to documents do
    let original = `List (List.init 12 (fun _ -> document 5)) and out = Buffer.create 1024 in
    write out original;
    let parsed = read { text = Buffer.contents out; position = 0 } in
    bytes := !bytes + Buffer.length out;
    if parsed = original then incr intact;
    prices := !prices +. sum_of "price" parsed;
    match read { text = Buffer.sub out 0 (Buffer.length out - 1) ^ "}"; position = 0 } with
    | _ -> failwith "a mismatched bracket was accepted"
    | exception Syntax_error (position, _) -> broken_at := !broken_at + position
  done;
  Printf.printf "%d of %d documents survive a round trip, %d bytes\n" !intact documents !bytes;
  Printf.printf "prices sum to %.3f, error positions to %d\n" !prices !broken_at
