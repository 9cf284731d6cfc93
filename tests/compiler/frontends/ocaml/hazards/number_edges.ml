(* Where LLVM's own operations are undefined or trap, and where folding could disagree with running. *)
let hide = Sys.opaque_identity
let int n = print_int n; print_char ' '

let () =
  List.iter int [ max_int + 1; min_int / hide (-1); min_int mod hide (-1); -7 / 2; -7 mod 2; -1 lsr 1; 1 lsl 62; max_int * 3 ];
  List.iter int [ hide max_int + 1; hide (-7) / 2; hide (-1) lsr 1; hide 1 lsl hide 62; hide 5 asr hide 63 ];
  List.iter (fun x -> int (int_of_float x)) [ nan; infinity; 1e30; -2.5 ];
  List.iter (fun (a, b) -> int (compare (a : float) b)) [ (nan, nan); (nan, 1.); (1., nan); (0., -0.); (2., 1.) ];
  print_string (Int64.to_string (Int64.div Int64.min_int (hide (-1L))));
  print_string (Int64.to_string (Int64.rem Int64.min_int (hide (-1L))));
  print_string (Int32.to_string (Int32.div Int32.min_int (hide (-1l))));
  print_string (Int32.to_string (Int32.shift_right_logical (hide (-1l)) 4));
  print_float (0.1 +. 0.2 -. 0.3);
  List.iter print_float [ 1. /. -0.; -1. /. 0.; 0. /. 0.; (1. /. 0.) -. (1. /. 0.); 0. *. (1. /. 0.) ];
  for i = max_int - 1 to max_int do int (i land 3) done;
  for i = min_int + 1 downto min_int do int (i land 3) done;
  try int (1 / hide 0) with Division_by_zero -> print_string "zero"
