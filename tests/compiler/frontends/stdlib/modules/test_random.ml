open Check

let draw () =
  Random.(bits (), int 10, full_int max_int, float 1., bool (), int32 99l, int64 99L, nativebits ())

let run () =
  show (draw ());
  each [ 0; 42; -1 ] (fun seed ->
      Random.init seed;
      List.init 3 (fun _ -> draw ()));
  let state = Random.State.make [| 1; 2; 3 |] in
  let copy = Random.State.copy state in
  show (state = copy, Hashtbl.hash state);
  let child = Random.State.split state in
  show (compare state copy, Random.State.int_in_range child ~min:(-5) ~max:5);
  Random.set_state Random.State.(of_binary_string (to_binary_string state));
  show (Random.State.to_binary_string state, Random.bits64 ());
  attempt (fun () -> Random.int 0);
  show (Random.State.make_self_init () <> Random.State.make_self_init ())
