(* Functions that return bare numbers still raise, and still make their tail calls. *)
let root x = if x < 0. then raise Exit else sqrt x
let rec halve n x = if n = 0 then root x else halve (n - 1) (x /. 2.)
let rec even n (x : float) : float = if n = 0 then x else odd (n - 1) x
and odd n x = if n = 0 then -.x else even (n - 1) x
let guarded x = try root x with Exit -> -1.
let wide (x : int64) = if x = 0L then failwith "zero" else Int64.neg x

let () =
  List.iter print_float [ halve 3 32.; guarded (-1.); guarded 9.; even 200_000_001 1. ];
  print_float (try List.hd (List.map (halve 1) [ -1. ]) with Exit -> 7.);
  print_string (try Int64.to_string (wide (wide 0L)) with Failure text -> text)
