let rec sum n = if n = 0 then 0 else n + sum (n - 1)
let rec range n = if n = 0 then [] else n :: range (n - 1)
let rec guarded n = if n = 0 then raise Exit else try 1 + guarded (n - 1) with Not_found -> 0

let run () =
  print_endline (string_of_int (sum 10_000_000));
  print_endline (string_of_int (List.length (range 10_000_000)));
  print_endline (try string_of_int (guarded 10_000_000) with Exit -> "unwound")
