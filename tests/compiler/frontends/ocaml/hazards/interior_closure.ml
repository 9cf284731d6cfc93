(* Only a pointer into the middle of a set of closures keeps the set alive. *)
let make label =
  let count = ref 0 in
  let rec first n = if n = 0 then label ^ "1" else second (n - 1) 0
  and second n k = incr count; if n = 0 then label ^ string_of_int (!count + k) else third (n - 1)
  and third n = if n = 0 then label ^ "3" else first (n - 1) in
  third

let () =
  let kept = List.map (fun n -> make (string_of_int n)) [ 1; 2; 3 ] in
  List.iter (fun n -> List.iter (fun f -> print_string (f n)) kept) [ 0; 1; 2; 5; 9 ]
