open Check

let run () =
  let l = List.init 12 (fun i -> i * 7 mod 5) in
  show List.(rev l, sort ( - ) l, sort_uniq ( - ) l, map succ l, partition (( < ) 2) l, l @ l);
  show List.(concat_map (fun x -> [ x; x ]) l, filteri ( < ) l, take 3 l, drop_while (( > ) 3) l);
  show List.(fold_right ( - ) l 0, fold_left_map (fun a x -> (a + x, a)) 0 l, assoc 4 (combine l l));
  each [ -1; 11; 12 ] (List.nth l);
  attempt (fun () -> List.map2 ( + ) l []);
  ignore (List.map (fun x -> trace (string_of_int x) x) l);
  (* A list built in place, whose cells are old by the time that their tails are set. *)
  let slowly x =
    if x mod 100 = 0 then Gc.minor ();
    string_of_int x
  in
  show (Digest.string (String.concat "" (List.map slowly (List.init 1000 Fun.id))))
