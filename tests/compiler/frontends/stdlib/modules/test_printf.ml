open Check

open Printf

let run () =
  each [ 0; 42; -42; max_int; min_int ] (fun n ->
      sprintf "%d|%5d|%-5d|%05d|%+d|% d|%u|%x|%#X|%o|%#d|%.4d|%*d" n n n n n n n n n n n n 200 n);
  each [ 0.; -0.; 1.; 0.1; -1234.5678; 1.999; 1e300; 5e-324; 2e-308; infinity; nan ] (fun x ->
      show (sprintf "%f|%.0f|%10.3e|%G|%F|%#F|%+g|%-9.2f|" x x x x x x x x);
      sprintf "%h|%H|%.0h|%.2h|%+.20h|% h|%20h" x x x x x x x);
  each [ 1.5; 2.5; 1.03125; 1.09375 ] (fun x -> sprintf "%.0h %.1h" x x);
  printf "%s|%S|%6s|%-6s|%c|%C|%b|%%|%a|%t%!\n" "a" "b\n" "c" "d" 'e' '\t' true output_string "f" ignore;
  printf "%(%d%)|%{%s%}\n" "<%d>" 1 "%s";
  ksprintf show "%d %d %d %d %d %d %d %d %d" 1 2 3 4 5 6 7 8 9;
  ifprintf stdout "%d" 1;
  eprintf "%s\n" "to standard error"
