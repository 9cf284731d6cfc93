exception Syntax_error of string

type sentence = { term : Term.t; variables : (string * Term.t) list }
type token = Name of string | Variable of string | Number of int | Bracket of char | Stop

let is_digit = function '0' .. '9' -> true | _ -> false
let is_word = function 'a' .. 'z' | 'A' .. 'Z' | '_' -> true | c -> is_digit c
let is_symbol = String.contains "+-*/\\^<>=:"

let tokenise text =
  let rec skip accept i = if i < String.length text && accept text.[i] then skip accept (i + 1) else i in
  let rec token i =
    let run accept make =
      let stop = skip accept i in
      Some (make (String.sub text i (stop - i)), stop)
    in
    if i = String.length text then None
    else
      match text.[i] with
      | ' ' | '\n' -> token (i + 1)
      | '%' -> token (skip (( <> ) '\n') i)
      | '.' -> Some (Stop, i + 1)
      | ('(' | ')' | '[' | ']' | '|') as c -> Some (Bracket c, i + 1)
      | (',' | ';' | '!') as c -> Some (Name (String.make 1 c), i + 1)
      | '0' .. '9' -> run is_digit (fun digits -> Number (int_of_string digits))
      | 'a' .. 'z' -> run is_word (fun name -> Name name)
      | 'A' .. 'Z' | '_' -> run is_word (fun name -> Variable name)
      | c when is_symbol c -> run is_symbol (fun name -> Name name)
      | c -> raise (Syntax_error (Printf.sprintf "unexpected %C" c))
  in
  List.of_seq (Seq.unfold token 0)

let closed_by closing (result, tokens) =
  match tokens with
  | token :: rest when token = closing -> (result, rest)
  | _ -> raise (Syntax_error "a bracket or a full stop is missing")

let sentence tokens =
  let variables = ref [] in
  let variable name =
    if not (List.mem_assoc name !variables) then variables := (name, Term.fresh ()) :: !variables;
    List.assoc name !variables
  in
  let rec term limit tokens =
    let left, rest = primary tokens in
    infix limit left 0 rest
  and infix limit left left_priority tokens =
    match tokens with
    | Name name :: rest -> (
        match Operators.find name with
        | Some operator when operator.priority <= limit && left_priority <= operator.left ->
            let right, rest = term operator.right rest in
            infix limit (Term.Compound (name, [| left; right |])) operator.priority rest
        | _ -> (left, tokens))
    | _ -> (left, tokens)
  and primary = function
    | Number n :: rest -> (Term.Int n, rest)
    | Variable "_" :: rest -> (Term.fresh (), rest)
    | Variable name :: rest -> (variable name, rest)
    | Name name :: Bracket '(' :: rest ->
        let args, rest = closed_by (Bracket ')') (arguments rest) in
        (Term.Compound (name, Array.of_list args), rest)
    | Name name :: rest -> (Term.Atom name, rest)
    | Bracket '(' :: rest -> closed_by (Bracket ')') (term Operators.clause_priority rest)
    | Bracket '[' :: Bracket ']' :: rest -> (Term.of_list [], rest)
    | Bracket '[' :: rest -> closed_by (Bracket ']') (list rest)
    | _ -> raise (Syntax_error "a term is missing")
  and arguments tokens =
    match term Operators.argument_priority tokens with
    | first, Name "," :: rest ->
        let others, rest = arguments rest in
        (first :: others, rest)
    | last, rest -> ([ last ], rest)
  and list tokens =
    let items, rest = arguments tokens in
    let tail, rest =
      match rest with
      | Bracket '|' :: rest -> term Operators.argument_priority rest
      | _ -> (Term.of_list [], rest)
    in
    (List.fold_right (fun head tail -> Term.Compound (".", [| head; tail |])) items tail, rest)
  in
  let term, rest = closed_by Stop (term Operators.clause_priority tokens) in
  ({ term; variables = List.rev !variables }, rest)

let sentences text =
  List.of_seq (Seq.unfold (function [] -> None | tokens -> Some (sentence tokens)) (tokenise text))
