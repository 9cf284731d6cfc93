(* A GADT makes a variable a float or an integer on one path only. *)
type _ ty = Int : int ty | Float : float ty | List : int list ty

let double : type a. a ty -> a -> a =
 fun ty x ->
  let y : a = match ty with Int -> x * 2 | Float -> x *. 2. | List -> x @ x in
  y

let only_float : type a. a ty -> a -> float = fun Float x -> x +. 1.
let only_int : type a. a ty -> a -> a = fun Int x -> x + 1

let () =
  print_int (double Int 2);
  print_float (double Float 2.);
  List.iter print_int (double List [ 1 ]);
  print_float (try only_float Int 3 with Match_failure _ -> -1.);
  print_float (try (Sys.opaque_identity only_float) Int 3 with Match_failure _ -> -1.);
  List.iter print_int (try only_int List [ 1 ] with Match_failure _ -> [ 9 ])
