(* A known function is evaluated after its arguments, and an unknown one before them. *)
let say text x = print_string text; x [@@inline never]
let one x = x + 1
let two x y = x + y
let maker () = print_string "m"; fun x -> x * 2
module M = struct let f x = x end

let () =
  print_int ((print_string "f"; one) (say "a" 1));
  print_int ((print_string "f"; two) (say "a" 1) (say "b" 2));
  ignore (Sys.opaque_identity ((print_string "f"; two) (say "a" 1)) : int -> int);
  print_int ((print_string "f"; maker) (say "a" ()) (say "b" 2));
  print_int ((let made = maker () in made) (say "a" 1));
  print_int ((print_string "f"; M.f) (say "a" 1));
  print_int ((print_string "f"; List.length) (say "a" [ 1 ]));
  print_int ((let p = two (say "p" 1) in p) (say "a" 1));
  print_int ((print_string "f"; Sys.opaque_identity one) (say "a" 1));
  print_int ((print_string "f"; Sys.opaque_identity two) (say "a" 1) (say "b" 2));
  print_int ((if say "c" (Sys.opaque_identity true) then one else M.f) (say "a" 1));
  print_int ((say "f" two) (say "a" 1) (say "b" 2))
