open Syntax
module Names = Map.Make (String)

type scope = { functions : definition Names.t; variables : typ Names.t; returns : typ }

let type_name = function Int -> "int" | Bool -> "bool" | Array -> "array"

let find kind name names =
  match Names.find_opt name names with Some found -> found | None -> error "unknown %s %s" kind name

let rec type_of scope expr =
  let given operands result =
    List.iter (fun (typ, operand) -> require scope typ operand) operands;
    result
  in
  match expr with
  | Number _ -> Int
  | Truth _ -> Bool
  | Variable name -> find "variable" name scope.variables
  | Binary ((Less | Equal), a, b) -> given [ (Int, a); (Int, b) ] Bool
  | Binary (_, a, b) -> given [ (Int, a); (Int, b) ] Int
  | Not a -> given [ (Bool, a) ] Bool
  | And (a, b) -> given [ (Bool, a); (Bool, b) ] Bool
  | Index (array, index) -> given [ (Array, array); (Int, index) ] Int
  | New_array size -> given [ (Int, size) ] Array
  | Call (name, args) ->
      let callee = find "function" name scope.functions in
      if List.compare_lengths args callee.parameters <> 0 then error "wrong arguments for %s" name;
      given (List.combine (List.map snd callee.parameters) args) callee.result

and require scope wanted expr =
  let found = type_of scope expr in
  if found <> wanted then error "expected %s but found %s" (type_name wanted) (type_name found)

let rec block scope = function
  | [] -> ()
  | first :: rest -> (
      match first with
      | Declare (name, expr) ->
          block { scope with variables = Names.add name (type_of scope expr) scope.variables } rest
      | Assign (name, expr) ->
          require scope (type_of scope (Variable name)) expr;
          block scope rest
      | Store (array, index, expr) ->
          require scope (type_of scope (Index (array, index))) expr;
          block scope rest
      | If (test, yes, no) ->
          require scope Bool test;
          List.iter (block scope) [ yes; no; rest ]
      | While (test, body) ->
          require scope Bool test;
          List.iter (block scope) [ body; rest ]
      | Return expr ->
          require scope scope.returns expr;
          block scope rest)

let program definitions =
  let functions = Names.of_list (List.map (fun d -> (d.name, d)) definitions) in
  let check d = block { functions; variables = Names.of_list d.parameters; returns = d.result } d.body in
  List.iter check definitions
