(* Each result needs a root or a barrier of another kind. *)

let rec boxes n = if n = 0 then [] else let box = ref (n - 1) in box :: boxes (n - 1)
let sum list = List.fold_left (fun total box -> total + !box) 0 list
let held_across_calls = sum (boxes (Sys.opaque_identity 200))

let stored_in_an_old_array =
  let table = Array.make 100 (ref 0) in
  for i = 0 to 99 do table.(i) <- ref i done;
  sum (Array.to_list table)

let stored_in_an_old_record =
  let stack = Sys.opaque_identity (Stack.create ()) in
  for i = 1 to 100 do Stack.push (ref i) stack done;
  Stack.fold (fun count box -> if !box > 0 then count + 1 else count) 0 stack

let held_by_an_infix_pointer =
  let make yes no =
    let rec odd n = if n = 0 then no else even (n - 1)
    and even n = if n = 0 then yes else odd (n - 1) in
    even
  in
  let parity = Sys.opaque_identity make (String.concat "" [ "ev"; "en" ]) "odd" in
  parity (List.length (boxes 50))

let floats_kept_in_registers =
  let total = ref 0. and list = ref [] in
  for i = 0 to 99 do
    list := i :: !list;
    total := !total +. (float i /. 2.)
  done;
  !total *. float (List.length !list) /. 100.

let () =
  List.iter
    (fun n -> print_int n; print_char ' ')
    [ held_across_calls; stored_in_an_old_array; stored_in_an_old_record ];
  print_endline (held_by_an_infix_pointer ^ " " ^ string_of_float floats_kept_in_registers)
