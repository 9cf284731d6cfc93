open Check

type record = { first : int; second : int }

let run () =
  let t = trace in
  show (t "a" 1, t "b" 2);
  show { second = t "second" 1; first = t "first" 2 };
  show [ t "a" 1; t "b" 2 ];
  show [| t "a" 1.; t "b" 2. |];
  show (t "a" 1 + (t "b" 2 * t "c" 3));
  show (t "a" 1. -. t "b" 2., t "c" "x" ^ t "d" "y");
  show (t "a" 1 < t "b" 2, t "c" [ 1 ] = t "d" [ 2 ], compare (t "e" 1) (t "f" 2));
  show (t "a" false && t "b" true || t "c" true);
  show ((t "function" ( - )) (t "a" 1) (t "b" 2));
  show (let a = t "a" 1 and b = t "b" 2 in a + b);
  show ((t "array" [| 1 |]).(t "index" 0));
  show ((t "array" [| 1 |]).(t "index" 0) <- t "value" 2);
  show (t "cell" (ref 0) := t "value" 1);
  for i = t "from" (max_int - 1) to t "to" max_int do show i done;
  for i = min_int + 1 downto min_int do show i done
