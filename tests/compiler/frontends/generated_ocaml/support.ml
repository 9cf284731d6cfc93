(* What every generated program uses. It needs little of the library, so builds are quick. *)

type shape = Leaf | Mark | One of int * shape | Two of float * string
type 'a cell = { label : string; mutable held : 'a }
type 'a pair = { left : 'a; right : 'a }
type point = { x : float; mutable y : float }
type ring = { item : int; next : ring; peek : unit -> int }
type 'a progress = Done of 'a | Paused of (unit -> 'a progress)

type _ Effect.t +=
  | Ask : int -> int Effect.t
  | Scale : float -> float Effect.t
  | Draw : string -> shape Effect.t

exception Stop
exception Carry of int * string

external hash_param : int -> int -> int -> 'a -> int = "caml_hash" [@@noalloc]

let hash v = hash_param 10 100 0 v

(* Not [ref] itself: ocamlopt 5.3.0 can fail on a local reference that is never assigned. *)
let make_ref v = ref v
let fuel = ref 0

(* Guards all recursion, and every read of a function from a mutable place. *)
let tired () =
  decr fuel;
  !fuel < 0

(* A way for a closure to escape. Those put here only read, so they need no guard. *)
let stashed = ref (fun () -> 0)
let stash f = stashed := f
let recall () = !stashed ()

let start seed =
  stash (fun () -> 0);
  print_string "\nprogram ";
  print_int seed;
  print_newline ()

let note n =
  print_int n;
  print_char ' '

let observe f =
  fuel := 60;
  try note (f ()) with
  | Stop -> print_string "Stop "
  | Carry (n, text) -> print_string text; note n
  | Division_by_zero -> print_string "Division_by_zero "
  | Invalid_argument text | Failure text -> print_string text
  | _ -> print_string "other "

external make : int -> 'a -> 'a array = "caml_make_vect"

(* A safepoint, and a collection under stress. *)
let[@inline never] churn () = ignore (Sys.opaque_identity (ref 0))

let[@inline] spell text =
  let total = ref 0 in
  for i = 0 to String.length text - 1 do churn (); total := !total + int_of_char text.[i] done;
  !total

let rec finish = function Done v -> v | Paused resume -> churn (); finish (resume ())
let join a b = if String.length a + String.length b > 40 then b else a ^ b
let rec fold f acc = function [] -> acc | head :: tail -> fold f (f acc head) tail
let[@tail_mod_cons] rec map f = function [] -> [] | head :: tail -> let y = f head in y :: map f tail
