open Check

let run () =
  let a = Queue.create () and b = Queue.of_seq (Seq.init 3 string_of_int) in
  for i = 1 to 300 do
    Queue.add (string_of_int i) a;
    if i mod 100 <> 0 then ignore (Queue.take a)
  done;
  Queue.transfer b a;
  show (List.of_seq (Queue.to_seq (Queue.copy a)), Queue.length a, Queue.peek_opt b);
  attempt (fun () -> Queue.pop b)
