open Check

let run () =
  let s = Stack.of_seq (Seq.init 3 string_of_int) in
  Stack.push "top" s;
  show (Stack.fold ( ^ ) "" (Stack.copy s), Stack.length s);
  each [ s; s; s; s; s ] Stack.pop
