open Check

let exercise make =
  let d = Dynarray.create () in
  for i = 0 to 40 do
    Dynarray.add_last d (make i)
  done;
  show (Dynarray.pop_last d);
  Dynarray.truncate d 5;
  Dynarray.append_array d [| make 7; make 8 |];
  Dynarray.set d 0 (make 9);
  Dynarray.fit_capacity d;
  show (Dynarray.to_array d, Dynarray.to_list (Dynarray.map (fun x -> (x, x)) d));
  show (Dynarray.to_list (Dynarray.of_array (Array.init 3 make)));
  attempt (fun () -> Dynarray.get d 7);
  attempt (fun () -> Dynarray.iter (Dynarray.add_last d) d)

let run () =
  exercise float_of_int;
  exercise string_of_int
