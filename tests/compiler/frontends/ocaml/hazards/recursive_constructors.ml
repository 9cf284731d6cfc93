(* Two recursive values whose closures mention each other, and a constant cycle through a function. *)
type t = Thunk of int * (unit -> t)

let rec a = Thunk (1, fun () -> b)
and b = Thunk (2, fun () -> a)

let rec next () = Thunk (3, next)

let local n =
  let rec p = Thunk (n, fun () -> q) and q = Thunk (n + 1, fun () -> p) in
  p

let rec show n (Thunk (i, f)) = if n > 0 then (print_int i; show (n - 1) (f ()))
let () = List.iter (show 5) [ a; next (); local 7 ]
