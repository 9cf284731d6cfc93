let rec range low high = if low > high then [] else low :: range (low + 1) high

let rec sieve = function
  | [] -> []
  | prime :: rest -> prime :: sieve (List.filter (fun n -> n mod prime <> 0) rest)

let () = print_endline (String.concat " " (List.map string_of_int (sieve (range 2 12000))))
