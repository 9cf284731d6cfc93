(* Weak pointers, ephemerons, finalisers and suspended stacks. Prints what went wrong, or "ok". *)

let check holds fault = if not holds then (print_endline fault; exit 1)
let[@inline never] fresh n = Sys.opaque_identity (ref n)
let churn () = for i = 1 to 3000 do ignore (fresh i) done

let () =
  let table = Weak.create 2 and kept = fresh 7 in
  Weak.set table 0 (Some kept);
  Weak.set table 1 (Some (fresh 8));
  churn ();
  Gc.full_major ();
  check (Weak.check table 0) "a weak pointer to a live block was cleared";
  check (not (Weak.check table 1)) "a weak pointer to a dead block was kept";
  check (!(Sys.opaque_identity kept) = 7) "a live block was overwritten"

let () =
  let key = fresh 1 in
  let pair = Ephemeron.K1.make key (fresh 2) in
  Gc.full_major ();
  churn ();
  check (Ephemeron.K1.query pair key = Some (ref 2)) "an ephemeron lost the data of a live key"

let () =
  let sum = ref 0 in
  for i = 1 to 10 do Gc.finalise (fun box -> sum := !sum + !box) (fresh i) done;
  Gc.full_major ();
  check (!sum = 55) "finalisers did not get their dead blocks whole"

type _ Effect.t += Wait : unit Effect.t

let () =
  let waiting = Queue.create () and sum = ref 0 in
  for i = 1 to 20 do
    match
      let box = fresh i in
      Effect.perform Wait;
      sum := !sum + !box
    with
    | () -> ()
    | effect Wait, rest -> Queue.add (fun () -> Effect.Deep.continue rest ()) waiting
  done;
  Gc.full_major ();
  churn ();
  Queue.iter (fun resume -> resume ()) waiting;
  check (!sum = 210) "a block that only a suspended stack held was overwritten";
  print_endline "ok"
