open Check

let exercise make =
  let a = Array.init 7 make in
  show (Array.make 3 (make 1), Array.sub a 2 3, Array.sub a 7 0, Array.copy a);
  show (Array.append a [||], Array.append [||] a, Array.concat [ [||]; a; [| make 9 |] ]);
  Array.blit a 0 a 2 4;
  Array.blit a 3 a 1 4;
  Array.fill a 5 2 (make 8);
  show (a, Array.map Fun.id a, Array.to_list a, Array.of_seq (Array.to_seq a));
  Array.sort compare a;
  show (a, Array.mem (make 8) a, Array.split (Array.combine a a), Array.make_matrix 2 2 (make 0));
  each [ -1; 6; 7; max_int ] (Array.get a);
  each [ -1; 7 ] (fun i -> a.(i) <- make 0);
  each [ -1; 0; max_int ] (fun n -> Array.make n (make 0))

(* Stores young values in an old array, in each of the ways that need a barrier. *)
let old_to_young size =
  let old = Array.make size "" in
  let after_collection store =
    Gc.full_major ();
    store ();
    Gc.minor ();
    ignore (opaque (List.init 200 string_of_int));
    show (Array.sub old 0 5, old.(size - 1))
  in
  after_collection (fun () -> old.(size - 1) <- string_of_int size);
  after_collection (fun () -> Array.blit (Array.init 3 string_of_int) 0 old 1 3);
  after_collection (fun () -> Array.fill old 2 2 (string_of_int 77));
  after_collection (fun () -> Array.fill old 0 size (string_of_int 88))

let run () =
  exercise Fun.id;
  exercise float_of_int;
  exercise string_of_int;
  List.iter old_to_young [ 10; 100_000 ];
  each [ -1; 0; 3 ] (fun n -> Array.length (Array.create_float n));
  attempt (fun () -> Array.sub [| 1 |] 1 1)
