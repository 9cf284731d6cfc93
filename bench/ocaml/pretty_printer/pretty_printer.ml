(* Lays out generated programs at several widths with Format's boxes. *)

open Format

type expr =
  | Number of int
  | Name of string
  | Binary of expr * string * expr
  | Call of string * expr list
  | Record of (string * expr) list
  | If of expr * expr * expr
  | Let of string * expr * expr

let precedence = function "*" -> 3 | "+" | "-" -> 2 | _ -> 1
let separated text pp = pp_print_list ~pp_sep:(fun ppf () -> fprintf ppf "%s@ " text) pp

let rec pp_expr context ppf expr =
  let wrap level print = if level < context then fprintf ppf "(@[%t@])" print else print ppf in
  match expr with
  | Number n -> pp_print_int ppf n
  | Name name -> pp_print_string ppf name
  | Call (name, args) -> fprintf ppf "@[<hov 2>%s(%a)@]" name (separated "," pp) args
  | Record fields -> fprintf ppf "@[<hv 2>{ %a }@]" (separated ";" pp_field) fields
  | Binary (left, operator, right) ->
      let level = precedence operator in
      wrap level (dprintf "@[%a@ %s %a@]" (pp_expr level) left operator (pp_expr (level + 1)) right)
  | If (test, yes, no) -> wrap 0 (dprintf "@[<hv>if %a@ then %a@ else %a@]" pp test pp yes pp no)
  | Let (name, bound, body) ->
      wrap 0 (dprintf "@[<v>@[<hv 2>let %s =@ %a@] in@ %a@]" name pp bound pp body)

and pp ppf expr = pp_expr 0 ppf expr
and pp_field ppf (name, expr) = fprintf ppf "@[<2>%s =@ %a@]" name pp expr

let pick choices = List.nth choices (Random.int (List.length choices))
let name () = pick [ "x"; "total"; "width"; "next_item"; "f"; "limit" ]

let rec generate depth =
  let child _ = generate (depth - 1) in
  if depth = 0 then if Random.bool () then Number (Random.int 1000) else Name (name ())
  else
    let label = name () in
    match List.init (1 + Random.int 3) child with
    | [ a; b; c ] when Random.bool () -> If (a, b, c)
    | [ a; b ] when Random.int 4 = 0 -> Let (label, a, b)
    | [ a; b ] -> Binary (a, pick [ "+"; "-"; "*"; "<" ], b)
    | parts when Random.int 3 = 0 -> Record (List.map (fun part -> (name (), part)) parts)
    | parts -> Call (label, parts)

let render width expr =
  let buffer = Buffer.create 1024 in
  let ppf = formatter_of_buffer buffer in
  pp_set_geometry ppf ~max_indent:(width - 10) ~margin:width;
  fprintf ppf "%a@." pp expr;
  Buffer.contents buffer

let () =
  let count = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 600 in
  Random.init 41;
  print_string (render 40 (generate 3));
  let programs = List.init count (fun _ -> generate 6) in
  let report width =
    let text = String.concat "" (List.map (render width) programs) in
    let lines = String.fold_left (fun n c -> if c = '\n' then n + 1 else n) 0 text in
    printf "width %3d: %6d lines, %s@." width lines (Digest.to_hex (Digest.string text))
  in
  List.iter report [ 40; 80; 120 ]
