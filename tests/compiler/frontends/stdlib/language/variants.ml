open Check

type message = ..
type message += Ping | Data of int * string | Record of { mutable seen : int }
type message += Renamed = Ping
type small = [ `A | `B of int ]
type _ term = Int : int -> int term | Pair : 'a term * 'b term -> ('a * 'b) term | Fst : ('a * _) term -> 'a term
type wrapped = Wrapped of float [@@unboxed]

let rec eval : type a. a term -> a = function
  | Int n -> n
  | Pair (a, b) -> (eval a, eval b)
  | Fst p -> fst (eval p)

(* The front end gives such a function the result kind of its first case. *)
type _ kind = Float : float kind | Text : string kind

let example : type a. a kind -> a = function Float -> 1.5 | Text -> String.make 3 'x'

let describe = function
  | Renamed -> "ping"
  | Data (n, s) -> s ^ string_of_int n
  | Record r -> r.seen <- r.seen + 1; string_of_int r.seen
  | _ -> "unknown"

type message += Late

let run () =
  let record = Record { seen = 0 } in
  each [ Ping; Data (1, "d"); record; record; Late ] describe;
  each [ `A; `B 2; `Long_name "s"; `C; `D (1, 2) ] (function
    | #small as v -> (0, Obj.repr v)
    | `Long_name s -> (1, Obj.repr s)
    | other -> (2, Obj.repr other));
  show (example (opaque Float), example (opaque Text));
  show (eval (Fst (Pair (Pair (Int 1, Int 2), Int 3))), [| Wrapped 1.; opaque (Wrapped 2.) |])
