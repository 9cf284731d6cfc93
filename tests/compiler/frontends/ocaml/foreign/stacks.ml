(* Roots in stacks that wait, and stacks that overflow. *)
open Effect
open Effect.Deep

type _ Effect.t += Pause : unit Effect.t | Outer : string Effect.t

let say = print_endline

(* Deep enough for several return barriers, with a young string in every frame. *)
let rec descend depth =
  let mine = string_of_int depth in
  if depth mod 100 = 0 then perform Pause;
  let below = if depth = 0 then String.length (perform Outer) else descend (depth - 1) in
  if depth mod 150 = 0 then perform Pause;
  below + int_of_string mine

let () =
  let waiting : (unit, unit) continuation Queue.t = Queue.create () and total = ref 0 in
  let spawn depth : unit =
    try (try total := descend depth + !total with effect Pause, k -> Queue.add k waiting)
    with effect Outer, k -> continue k (string_of_int depth)
  in
  List.iter spawn [ 0; 300; 500 ];
  while not (Queue.is_empty waiting) do
    if Queue.length waiting = 2 then Gc.full_major () else Gc.minor ();
    try continue (Queue.pop waiting) () with effect Outer, k -> continue k "late"
  done;
  say (string_of_int !total)

let rec endless n = 1 + endless (n + 1)
let rec unknown n = 1 + (Sys.opaque_identity unknown) n
let overflows f = match f () with _ -> "returned" | exception Stack_overflow -> "overflow"

let () =
  let held = string_of_int 5 in
  say (overflows (fun () -> Fun.protect ~finally:(fun () -> say held) (fun () -> endless 0)));
  say (try overflows (fun () -> unknown 0) with effect Pause, _ -> "paused")
