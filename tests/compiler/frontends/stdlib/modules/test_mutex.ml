open Check

let run () =
  let m = Mutex.create () in
  each [ Mutex.unlock; Mutex.lock; Mutex.lock; Mutex.unlock ] (fun operation -> operation m);
  attempt (fun () -> Mutex.protect m (fun () -> Mutex.try_lock m));
  attempt (fun () -> Mutex.protect m (fun () -> raise Exit));
  show (Mutex.try_lock m, m = m, m = Mutex.create ())
