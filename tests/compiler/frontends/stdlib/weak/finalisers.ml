open Check

let[@inline never] fresh n = opaque (string_of_int n)
let collect () = Gc.full_major (); Gc.full_major ()

(* A call of its own, so that the caller's frame holds none of its values. *)
let[@inline never] apart f = (opaque f) ()
let events = ref []
let note event = events := event :: !events

let report arrange =
  collect ();
  show (arrange !events);
  events := []

let sorted = List.sort compare

let basics () =
  let kept = opaque (ref "") in
  apart (fun () ->
      kept := fresh 1;
      Gc.finalise note !kept;
      Gc.finalise_last (fun () -> note "last 1") !kept;
      Gc.finalise note (fresh 2);
      let label = fresh 3 in
      Gc.finalise_last (fun () -> note label) (fresh 4));
  report sorted;
  (opaque kept) := "";
  report sorted;
  report sorted

(* Values that die together are finalised in the reverse of the order of registration. *)
let order () =
  apart (fun () ->
      let values = List.init 4 fresh in
      List.iter (Gc.finalise note) values;
      Gc.finalise (fun _ -> note "again") (List.hd values);
      collect ();
      ignore (opaque values));
  report List.rev

let resurrection () =
  let saved = ref [] and weak = Weak.create 2 in
  apart (fun () ->
      let first = [ fresh 1; fresh 2 ] and last = [ fresh 3 ] in
      Weak.set weak 0 (Some first);
      Weak.set weak 1 (Some last);
      Gc.finalise (fun v -> saved := v) first;
      Gc.finalise_last (fun () -> note "first is gone") first;
      Gc.finalise_last (fun () -> note (string_of_bool (Weak.check weak 1))) last);
  report sorted;
  apart (fun () -> show (!saved, Weak.get weak 0, Weak.get weak 1));
  (opaque saved) := [];
  report sorted;
  show (Weak.check weak 0);
  let rec renew lives v = if lives = 0 then note v else Gc.finalise (renew (lives - 1)) v in
  apart (fun () -> renew 3 (fresh 5));
  collect ();
  report sorted

(* A finaliser holds the others back until it returns or releases them. *)
let release allowed =
  let inner = opaque (ref "") in
  apart (fun () ->
      inner := fresh 1;
      Gc.finalise note !inner;
      let outer _ =
        if allowed then Gc.finalise_release ();
        inner := "";
        collect ();
        note "outer ends"
      in
      Gc.finalise outer (fresh 2));
  report List.rev

let alarms () =
  let rings = ref 0 in
  let alarm = Gc.create_alarm (fun () -> incr rings) in
  collect ();
  let before = !rings in
  collect ();
  show (before > 0, !rings > before);
  Gc.delete_alarm alarm;
  let before = !rings in
  collect ();
  show (!rings = before)

let failures () =
  each [ Obj.repr 1; Obj.repr (float_of_string "1.5"); Obj.repr (lazy (fresh 1)) ] (fun v ->
      attempt (fun () -> Gc.finalise ignore v);
      Gc.finalise_last ignore v);
  let victim = opaque (ref "") in
  apart (fun () ->
      victim := fresh 6;
      Gc.finalise failwith !victim);
  attempt (fun () ->
      victim := "";
      collect ());
  apart (fun () -> Gc.finalise note (fresh 7));
  report sorted

let run () =
  List.iter apart [ basics; order; resurrection; alarms; failures ];
  List.iter release [ false; true ]
