open Syntax

let binary operator a b =
  match (operator, a, b) with
  | (Div | Mod), _, Number 0 -> Binary (operator, a, b)
  | (Less | Equal), Number m, Number n -> Truth (calculate operator m n = 1)
  | _, Number m, Number n -> Number (calculate operator m n)
  | (Add | Sub), e, Number 0 | Add, Number 0, e | (Mul | Div), e, Number 1 | Mul, Number 1, e -> e
  | _ -> Binary (operator, a, b)

let rec expression = function
  | (Number _ | Truth _ | Variable _) as leaf -> leaf
  | Binary (operator, a, b) -> binary operator (expression a) (expression b)
  | Not a -> ( match expression a with Truth b -> Truth (not b) | Not a -> a | a -> Not a)
  | And (a, b) -> (
      match expression a with
      | Truth true -> expression b
      | Truth false -> Truth false
      | a -> And (a, expression b))
  | Index (array, index) -> Index (expression array, expression index)
  | New_array size -> New_array (expression size)
  | Call (name, args) -> Call (name, List.map expression args)

let rec block = function
  | [] -> []
  | Return e :: _ -> [ Return (expression e) ]
  | Declare (name, e) :: rest -> Declare (name, expression e) :: block rest
  | Assign (name, e) :: rest -> Assign (name, expression e) :: block rest
  | Store (a, i, e) :: rest -> Store (expression a, expression i, expression e) :: block rest
  | While (test, body) :: rest -> (
      match expression test with
      | Truth false -> block rest
      | test -> While (test, block body) :: block rest)
  | If (test, yes, no) :: rest -> (
      match expression test with
      | Truth taken -> If (Truth true, block (if taken then yes else no), []) :: block rest
      | Not test -> If (test, block no, block yes) :: block rest
      | test -> If (test, block yes, block no) :: block rest)

let definition d = { d with body = block d.body }
