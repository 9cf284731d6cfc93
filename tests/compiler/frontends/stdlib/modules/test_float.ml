open Check

let specials = [ 0.; -0.; 0.5; -2.5; 3.; 5e-324; max_float; infinity; neg_infinity; nan ]

(* Rounded, since the last bit of these depends on the C library. *)
let inexact =
  Float.
    [ exp; exp2; expm1; log; log2; log10; log1p; cbrt; sin; cos; tan; asin; acos; atan; sinh; cosh;
      tanh; asinh; acosh; atanh; erf; erfc; pow 1.5; atan2 1.5; hypot 1.5 ]

let run () =
  each specials (fun x -> Float.(neg x, abs x, sqrt x, ceil x, floor x, round x, trunc x, succ x));
  each specials (fun x -> Float.(classify_float x, frexp x, modf x, ldexp x 3, is_integer x, hash x));
  pairs specials (fun (x : float) y ->
      (x < y, x <= y, x = y, x <> y, x >= y, compare x y, Float.(min x y, max_num x y, rem x y)));
  show Float.(fma 0.1 10. (-1.), copy_sign 1. (-0.), sign_bit (-0.), to_int (-2.9), round 0.49999999999999994);
  each inexact (fun f -> List.map (fun x -> float_of_string (Printf.sprintf "%.10g" (f x))) [ 0.3; 2. ]);
  each
    [ "1"; "-1_0.5e-1"; "0x1.8p3"; "0X.8"; "1e400"; "nan"; "-inf"; "infinity"; ""; "_"; " 1"; "1 ";
      "1e"; "0x"; "1\0002"; ".5"; "+5."; "0x1p-1074" ]
    float_of_string;
  each [ 1.; 0.1; 1e100; -0.; 123456789012.5 ] string_of_float;
  let a = Float.Array.init 6 float in
  Float.Array.fill a 1 2 9.;
  Float.Array.blit a 0 a 3 2;
  show Float.Array.(a, make 2 1.5, sub a 1 3, append a a, concat [ a; a ], copy a, to_list a);
  each [ -1; 0; 6 ] (fun i -> Float.Array.get a i);
  each [ -1; 0 ] (fun n -> Float.Array.make n 0.);
  each [ -1; 0 ] Float.Array.create
