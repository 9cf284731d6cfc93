(* Tail calls that permute more arguments than there are registers, in every representation. *)
let rec left n a b c d e f g h = if n = 0 then a - b + (2 * c) - d + (3 * e) - f + g - (5 * h) else right (n - 1) h g f e d c b a
and right n a b c d e f g h = left n b a d c f e h g

let rec blocks n a b c d e f g h =
  if n = 0 then String.concat "" [ a; b; c; d; e; f; g; h ]
  else (Sys.opaque_identity blocks) (n - 1) b c d e f g h (a ^ "")

let rec floats n a b c d e f g h i j =
  if n = 0 then a +. (2. *. b) +. c -. d +. e -. f +. g -. h +. (3. *. i) -. j
  else floats (n - 1) j a b c d e f g h (i +. 1.)

let wide a b c d e f g h i j k l m n o p q r = [ a; b; c; d; e; f; g; h; i; j; k; l; m; n; o; p; q; r ]
let tupled (a, b, c, d, e, f, g, h) = a @ b @ c @ d @ e @ f @ g @ h

let () =
  print_int (left 3_000_001 1 2 3 4 5 6 7 8);
  print_endline (blocks 101 "a" "b" "c" "d" "e" "f" "g" "h");
  print_float ((Sys.opaque_identity floats) 1003 1. 2. 3. 4. 5. 6. 7. 8. 9. 10.);
  let half = (Sys.opaque_identity wide) 1 2 3 4 5 6 7 8 9 in
  List.iter print_int (half 10 11 12 13 14 15 16 17 18 @ wide 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6 7 8);
  List.iter print_int ((Sys.opaque_identity tupled) ([ 1 ], [ 2 ], [], [ 4 ], [ 5 ], [ 6 ], [ 7 ], [ 8 ]))
