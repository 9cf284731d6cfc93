(** A stack machine. Booleans are the scalars 0 and 1, and jumps are relative to the next
    instruction. *)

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

val run : routine array -> entry:int -> int -> int
