open Check

let run () =
  show Fun.(id 1, const 2 3, flip ( - ) 1 5, negate (( = ) 1) 1, compose succ (( * ) 2) 4);
  pairs [ ignore; (fun () -> failwith "boom") ] (fun finally work -> Fun.protect ~finally work)
