open Syntax
open Lexer

let next input =
  match !input with
  | [] -> error "unexpected end of input"
  | token :: rest ->
      input := rest;
      token

let accept input token =
  match !input with
  | first :: rest when first = token ->
      input := rest;
      true
  | _ -> false

let unexpected wanted token = error "expected %s but found %s" wanted (describe token)
let expect input sign = if not (accept input (Sign sign)) then unexpected sign (next input)
let name input = match next input with Word name -> name | token -> unexpected "a name" token

let before sign parse input =
  let result = parse input in
  expect input sign;
  result

(* Items between commas, up to a closing parenthesis. *)
let arguments parse input =
  let rec more () =
    let first = parse input in
    if accept input (Sign ",") then first :: more () else [ first ]
  in
  if accept input (Sign ")") then [] else before ")" (fun _ -> more ()) input

let operators =
  let binary operator a b = Binary (operator, a, b) in
  [
    ("||", (1, fun a b -> Not (And (Not a, Not b))));
    ("&&", (2, fun a b -> And (a, b)));
    ("==", (3, binary Equal));
    ("!=", (3, fun a b -> Not (binary Equal a b)));
    ("<", (3, binary Less));
    (">", (3, Fun.flip (binary Less)));
    ("<=", (3, fun a b -> Not (binary Less b a)));
    (">=", (3, fun a b -> Not (binary Less a b)));
    ("+", (4, binary Add));
    ("-", (4, binary Sub));
    ("*", (5, binary Mul));
    ("/", (5, binary Div));
    ("%", (5, binary Mod));
  ]

let rec expression input = climb input 1 (operand input)

and climb input weakest left =
  let found = match !input with Sign sign :: _ -> List.assoc_opt sign operators | _ -> None in
  match found with
  | Some (level, combine) when level >= weakest ->
      ignore (next input);
      let right = climb input (level + 1) (operand input) in
      climb input weakest (combine left right)
  | _ -> left

and operand input =
  match next input with
  | Digits n -> Number n
  | Word "true" -> Truth true
  | Word "false" -> Truth false
  | Word "array" -> New_array (operand input)
  | Word name when accept input (Sign "(") -> Call (name, arguments expression input)
  | Word name when accept input (Sign "[") -> Index (Variable name, before "]" expression input)
  | Word name -> Variable name
  | Sign "!" -> Not (operand input)
  | Sign "(" -> before ")" expression input
  | token -> unexpected "an expression" token

let rec statement input =
  if accept input (Word "var") then
    let variable = before "=" name input in
    Declare (variable, before ";" expression input)
  else if accept input (Word "return") then Return (before ";" expression input)
  else if accept input (Word "while") then
    let test = expression input in
    While (test, block input)
  else if accept input (Word "if") then
    let test = expression input in
    let yes = block input in
    If (test, yes, if accept input (Word "else") then block input else [])
  else
    match before "=" operand input with
    | Variable variable -> Assign (variable, before ";" expression input)
    | Index (array, index) -> Store (array, index, before ";" expression input)
    | _ -> error "cannot assign to this expression"

and block input =
  let rec rest () =
    if accept input (Sign "}") then []
    else
      let first = statement input in
      first :: rest ()
  in
  expect input "{";
  rest ()

let typed_name input =
  let typ =
    match next input with
    | Word "int" -> Int
    | Word "bool" -> Bool
    | Word "array" -> Array
    | token -> unexpected "a type" token
  in
  (name input, typ)

let definition input =
  let name, result = before "(" typed_name input in
  let parameters = arguments typed_name input in
  { name; parameters; result; body = block input }

let program tokens =
  let input = ref tokens in
  let rec all parsed = if !input = [] then List.rev parsed else all (definition input :: parsed) in
  all []
