open Check

let[@inline never] fresh n = opaque (string_of_int n)
let collect () = Gc.full_major (); Gc.full_major ()
let contents weak = List.init (Weak.length weak) (Weak.get weak)

(* Returns the values at even places, which are the only ones to survive. *)
let[@inline never] populate size store =
  let all = List.init size fresh in
  List.iteri store all;
  List.filteri (fun i _ -> i mod 2 = 0) all

let arrays () =
  let weak = Weak.create 6 in
  show (contents weak);
  let kept = populate 6 (fun i v -> Weak.set weak i (Some v)) in
  collect ();
  show (contents weak, List.init 6 (Weak.check weak));
  let first = List.hd kept in
  show (Option.get (Weak.get weak 0) == first, Option.get (Weak.get_copy weak 0) == first);
  show (Weak.get_copy weak 0, Weak.get_copy weak 1);
  Weak.blit weak 0 weak 1 5;
  show (contents weak);
  Weak.blit weak 2 weak 0 4;
  show (contents weak);
  let other = Weak.create 4 in
  Weak.fill other 0 4 (Some first);
  Weak.blit weak 0 other 1 2;
  Weak.fill weak 0 3 None;
  collect ();
  show (contents weak, contents other);
  show kept;
  each
    [ (fun () -> ignore (Weak.create (-1))); (fun () -> ignore (Weak.get weak 6));
      (fun () -> ignore (Weak.get_copy weak 6)); (fun () -> ignore (Weak.check weak (-1)));
      (fun () -> Weak.set weak 6 None); (fun () -> Weak.fill weak 4 3 None);
      (fun () -> Weak.blit weak 0 other 0 5) ]
    (fun fail -> fail ())

let[@inline never] store_cycle weak =
  let rec cycle = fresh 1 :: cycle in
  Weak.set weak 0 (Some (Obj.repr cycle))

let kinds () =
  let weak = Weak.create 4 and pair = opaque (fresh 2, fresh 3) in
  store_cycle weak;
  Weak.set weak 1 (Some (Obj.repr 7));
  Weak.set weak 2 (Some (Obj.repr "constant"));
  Weak.set weak 3 (Some (Obj.repr pair));
  collect ();
  show (contents weak);
  show (Obj.field (Option.get (Weak.get_copy weak 3)) 0 == Obj.repr (fst pair));
  show pair

module Strings = Weak.Make (String)

let sets () =
  let set = Strings.create 1 in
  let kept = populate 60 (fun _ v -> Strings.add set v) in
  collect ();
  show (Strings.count set, List.sort compare (Strings.fold List.cons set []));
  show (Strings.merge set (fresh 0) == List.hd kept, Strings.find set (fresh 0) == List.hd kept);
  show (Strings.mem set "1", Strings.find_opt set "2", Strings.find_all set "4");
  Strings.remove set "2";
  attempt (fun () -> Strings.find set "2");
  Strings.clear set;
  show (Strings.count set, List.length (opaque kept))

let run () =
  arrays ();
  kinds ();
  sets ()
