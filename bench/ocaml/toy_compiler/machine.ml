type instruction =
  | Push of int
  | Load of int
  | Save of int
  | Apply of Syntax.operator
  | Allocate
  | Get
  | Set
  | Jump of int
  | Jump_if_zero of int
  | Invoke of int
  | Leave

type routine = { arity : int; locals : int; code : instruction array }
type value = Scalar of int | Vector of int array

let rec pass_arguments frame count stack =
  match stack with
  | argument :: rest when count > 0 ->
      frame.(count - 1) <- argument;
      pass_arguments frame (count - 1) rest
  | _ -> stack

let run routines ~entry argument =
  let rec invoke { arity; locals; code } stack =
    let frame = Array.make locals (Scalar 0) in
    let rest = pass_arguments frame arity stack in
    execute code frame 0 [] :: rest
  and execute code frame pc stack =
    let next = pc + 1 in
    match (code.(pc), stack) with
    | Push n, _ -> execute code frame next (Scalar n :: stack)
    | Load slot, _ -> execute code frame next (frame.(slot) :: stack)
    | Save slot, top :: stack ->
        frame.(slot) <- top;
        execute code frame next stack
    | Apply operator, Scalar b :: Scalar a :: stack ->
        execute code frame next (Scalar (Syntax.calculate operator a b) :: stack)
    | Allocate, Scalar size :: stack -> execute code frame next (Vector (Array.make size 0) :: stack)
    | Get, Scalar i :: Vector v :: stack -> execute code frame next (Scalar v.(i) :: stack)
    | Set, Scalar n :: Scalar i :: Vector v :: stack ->
        v.(i) <- n;
        execute code frame next stack
    | Jump offset, _ -> execute code frame (next + offset) stack
    | Jump_if_zero offset, Scalar n :: stack ->
        execute code frame (if n = 0 then next + offset else next) stack
    | Invoke callee, _ -> execute code frame next (invoke routines.(callee) stack)
    | Leave, result :: _ -> result
    | _ -> failwith "the stack does not fit the instruction"
  in
  match invoke routines.(entry) [ Scalar argument ] with
  | [ Scalar result ] -> result
  | _ -> failwith "the result is not a number"
