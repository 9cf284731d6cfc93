open Syntax
open Machine

let branch test yes no =
  let yes = if no = [] then yes else yes @ [ Jump (List.length no) ] in
  test @ (Jump_if_zero (List.length yes) :: yes) @ no

let routine numbers definition =
  let locals = ref (List.length definition.parameters) in
  let rec expression slots = function
    | Number n -> [ Push n ]
    | Truth b -> [ Push (Bool.to_int b) ]
    | Variable name -> [ Load (List.assoc name slots) ]
    | Binary (operator, a, b) -> with_operands slots [ a; b ] (Apply operator)
    | Not a -> with_operands slots [ a; Number 0 ] (Apply Equal)
    | And (a, b) -> branch (expression slots a) (expression slots b) [ Push 0 ]
    | Index (array, index) -> with_operands slots [ array; index ] Get
    | New_array size -> with_operands slots [ size ] Allocate
    | Call (name, args) -> with_operands slots args (Invoke (Hashtbl.find numbers name))
  and with_operands slots operands last = List.concat_map (expression slots) operands @ [ last ] in
  let rec statement slots = function
    | Declare (name, e) ->
        let slot = !locals in
        incr locals;
        ((name, slot) :: slots, with_operands slots [ e ] (Save slot))
    | Assign (name, e) -> (slots, with_operands slots [ e ] (Save (List.assoc name slots)))
    | Store (array, index, e) -> (slots, with_operands slots [ array; index; e ] Set)
    | Return e -> (slots, with_operands slots [ e ] Leave)
    | If (test, yes, no) -> (slots, branch (expression slots test) (block slots yes) (block slots no))
    | While (test, body) ->
        let test = expression slots test and body = block slots body in
        let back = Jump (-(List.length test + List.length body + 2)) in
        (slots, branch test (body @ [ back ]) [])
  and block slots statements = List.concat (snd (List.fold_left_map statement slots statements)) in
  let slots = List.mapi (fun slot (name, _) -> (name, slot)) definition.parameters in
  let code = Array.of_list (block slots definition.body @ [ Push 0; Leave ]) in
  { arity = List.length slots; locals = !locals; code }

let program definitions =
  let numbers = Hashtbl.create 16 in
  List.iteri (fun number d -> Hashtbl.replace numbers d.name number) definitions;
  Array.of_list (List.map (routine numbers) definitions)
