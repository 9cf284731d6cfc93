let primes =
  {|
int count(int size) {
  var limit = size * 100; var crossed = array(limit); var found = 0; var n = 2;
  while n < limit {
    if crossed[n] == 0 {
      found = found + 1;
      var multiple = n * n;
      while multiple < limit { crossed[multiple] = 1; multiple = multiple + n; }
    }
    n = n + 1;
  }
  return found;
}|}

let sorting =
  {|
int median(int size) {
  var count = size * 20; var items = array(count); var i = 1;
  while i < count { items[i] = (items[i - 1] * 1103 + 12345) % 65521; i = i + 1; }
  items = sort(items, 0, count - 1);
  return items[count / 2];
}
array sort(array items, int low, int high) {  # quicksort, in place
  if low >= high { return items; }
  var pivot = items[(low + high) / 2]; var i = low; var j = high;
  while i <= j {
    while items[i] < pivot { i = i + 1; }
    while items[j] > pivot { j = j - 1; }
    if i <= j { var kept = items[i]; items[i] = items[j]; items[j] = kept; i = i + 1; j = j - 1; }
  }
  return sort(sort(items, low, j), i, high);
}|}

let classics = [ ("primes", primes); ("sorting", sorting) ]

let faulty =
  [
    "int f(int n) { return n < 1; }";
    "int f(int n) { if true { var m = 1; } return m; }";
    "int f(int n) { return f(n, n); }";
    "int f(int n) { return (n + ; }";
  ]

let generated functions =
  let out = Buffer.create 4096 in
  let add format = Printf.bprintf out format in
  let rec expression depth =
    if depth > 0 then (
      add "(";
      expression (depth - 1);
      add " %c " "+-*+".[Random.int 4];
      expression (Random.int depth);
      add ")")
    else if Random.bool () then add "%d" (Random.int 4)
    else add "%c" "ab".[Random.int 2]
  in
  let expr _ = expression in
  for number = 0 to functions - 1 do
    add "int f%d(int a) {\n  var b = a %% 7;\n" number;
    add "  if %a < %a || false { b = %a %% 101; }\n" expr 2 expr 1 expr 3;
    add "  while b > 50 && 1 < 2 { b = b / 2; a = %a %% 103; }\n" expr 3;
    if number + 1 < functions then add "  return f%d((a + b) %% 97) + b;\n}\n" (number + 1)
    else add "  return a;\n}\n"
  done;
  Buffer.contents out
