open Check

let rec nested depth =
  let exception Local of int in
  if depth = 0 then fun () -> raise (Local 0)
  else
    let inner = nested (depth - 1) in
    fun () -> try inner () with Local _ -> depth

(* The handler needs values that nothing else keeps alive. *)
let live_in_handler n =
  let before = string_of_int n and counter = ref 0 in
  try
    for i = 1 to 100 do
      counter := !counter + String.length (string_of_int i);
      if i = n then failwith (string_of_int i)
    done;
    "finished"
  with Failure text -> before ^ text ^ string_of_int !counter

let run () =
  attempt (nested 3);
  each [ 50; 200 ] live_in_handler;
  each [ 0; 1; 2 ] (fun n ->
      match 10 / n with 10 -> raise Exit | q -> q | exception (Division_by_zero | Exit) -> -1);
  attempt (fun () -> try try raise Not_found with Not_found -> failwith "second" with Not_found -> 0);
  attempt (fun () -> try assert (opaque false); (0, 0) with Assert_failure (_, l, c) -> (l, c));
  attempt (fun () -> List.sort (fun _ _ -> raise_notrace Exit) [ 1; 2 ])
