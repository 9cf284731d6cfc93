(* A GADT makes a variable a float or an integer on one path only. *)
type _ ty = Int : int ty | Float : float ty | List : int list ty

let double : type a. a ty -> a -> a =
 fun ty x ->
  let y : a = match ty with Int -> x * 2 | Float -> x *. 2. | List -> x @ x in
  y

let only_float : type a. a ty -> a -> float = fun Float x -> x +. 1.
let only_int : type a. a ty -> a -> a = fun Int x -> x + 1

(* The first case says nothing about the kind of the others' results. *)
let int_first : type a. a ty -> a = function Int -> 1 | Float -> 2. | List -> List.init 2 succ
let float_first : type a. ?n:int -> a ty -> a = fun ?(n = 1) -> function Float -> 2. | Int -> n | List -> [ n ]
let pair : type a. a ty * a -> a = function Float, x -> x +. 1. | Int, x -> x + 1 | List, x -> 0 :: x

let () =
  let lists = [ int_first List; float_first List; pair (List, int_first List); int_first List ] in
  List.iter (List.iter print_int) lists;
  print_int (float_first Int + pair (Int, 1));
  print_int (double Int 2);
  print_float (double Float 2.);
  List.iter print_int (double List [ 1 ]);
  print_float (try only_float Int 3 with Match_failure _ -> -1.);
  print_float (try (Sys.opaque_identity only_float) Int 3 with Match_failure _ -> -1.);
  List.iter print_int (try only_int List [ 1 ] with Match_failure _ -> [ 9 ])
