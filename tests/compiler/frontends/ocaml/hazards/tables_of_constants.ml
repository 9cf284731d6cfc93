(* LLVM sinks what the arms of a match share, and reads the constants that differ from a table.
   Those may be addresses inside static blocks, and may be needed after a collection. *)
type day = Mon | Tue | Wed | Thu | Fri

let churn () = ignore (Sys.opaque_identity (String.make 3 'x', ref 0)) [@@inline never]
let days = Sys.opaque_identity [| Wed; Mon; Fri; Tue; Thu; Mon |]

let[@inline never] greet = function
  | Mon -> print_string "mo" | Tue -> print_string "tue" | Wed -> print_string "wednesday"
  | Thu -> print_string "" | Fri -> print_string "f"

let[@inline never] letter day i =
  match day with
  | Mon -> "monday".[i] | Tue -> "tuesday".[i] | Wed -> "wednesday".[i]
  | Thu -> "thursday".[i] | Fri -> "friday".[i]

let[@inline] spell text =
  for i = 0 to String.length text - 1 do churn (); print_char text.[i] done

let[@inline never] across_collections day =
  spell (match day with Mon -> "a" | Tue -> "bb" | Wed -> "ccc" | Thu -> "dddd" | Fri -> "e")

let[@inline never] beside_the_heap day made i =
  let pick text = let c = text.[i] in churn (); print_char c; print_char text.[i + 1] [@@inline] in
  match day with 0 -> pick "zero" | 1 -> pick "one" | 2 -> pick "two" | 3 -> pick "three" | _ -> pick made

let[@inline never] with_holes n i =
  match n with
  | 0 -> "ab".[i] | 1 -> "cd".[i] | 3 -> "ef".[i] | 4 -> "gh".[i] | 7 -> "ij".[i] | _ -> "kl".[i]

let rec even n = n = 0 || odd (n - 1) and odd n = n <> 0 && even (n - 1)

let[@inline never] closures day =
  let f = match day with Mon | Thu -> even | Tue -> odd | Wed -> fun n -> n > 2 | Fri -> fun _ -> true in
  churn ();
  f 3

let[@inline never] blocks day =
  let a, b = Sys.opaque_identity () |> fun () ->
    match day with Mon -> (1.5, [ 1 ]) | Tue -> (2.5, []) | Wed -> (0., [ 2; 3 ]) | _ -> (nan, [ 4 ]) in
  churn ();
  if a > 1. then List.length b else -List.length b

let[@inline never] numbers day =
  Sys.opaque_identity (match day with Mon -> 1L | Tue -> 5L | Wed -> -1L | Thu -> 9L | Fri -> 0L)

let[@inline never] raises = function
  | Mon -> raise Exit | Tue -> raise Not_found | Wed -> failwith "w" | Thu -> invalid_arg "t" | Fri -> 0

let () =
  days |> Array.iteri (fun i day ->
      greet day;
      print_char (letter day i);
      across_collections day;
      beside_the_heap i (string_of_int (1000 + i)) (i land 1);
      print_char (with_holes i (i land 1));
      print_string (string_of_bool (closures day));
      print_int (blocks day);
      print_string (Int64.to_string (numbers day));
      print_int (try raises day with Exit -> 1 | Not_found -> 2 | Failure _ -> 3 | _ -> 4))
