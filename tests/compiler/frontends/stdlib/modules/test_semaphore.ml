open Check

let run () =
  let counting = Semaphore.Counting.make 2 and binary = Semaphore.Binary.make false in
  Semaphore.Counting.acquire counting;
  each [ counting; counting ] Semaphore.Counting.try_acquire;
  Semaphore.Counting.release counting;
  Semaphore.Binary.release binary;
  each [ binary; binary ] Semaphore.Binary.try_acquire;
  show (Semaphore.Counting.get_value counting)
