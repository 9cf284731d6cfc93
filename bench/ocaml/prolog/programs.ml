(* The Prolog text that the benchmark runs. *)

let clauses =
  {|
append([], Ys, Ys).
append([X | Xs], Ys, [X | Zs]) :- append(Xs, Ys, Zs).
member(X, [X | _]).
member(X, [_ | Xs]) :- member(X, Xs).
select(X, [X | Xs], Xs).
select(X, [Y | Ys], [Y | Zs]) :- select(X, Ys, Zs).
length([], 0).
length([_ | Xs], N) :- length(Xs, M), N is M + 1.
range(Low, High, []) :- Low > High, !.
range(Low, High, [Low | Rest]) :- Next is Low + 1, range(Next, High, Rest).
not(Goal) :- Goal, !, fail.
not(_).
count(Goal, N) :- findall(x, Goal, Xs), length(Xs, N).

reverse([], []).
reverse([X | Xs], Ys) :- reverse(Xs, Zs), append(Zs, [X], Ys).
last_of(N, Last) :- M is N * N * 3, range(1, M, Xs), reverse(Xs, [Last | _]).

queens(N, Rows) :- range(1, N, Free), place(Free, [], Rows).
place([], Rows, Rows).
place(Free, Placed, Rows) :-
  select(Row, Free, Rest), safe(Row, 1, Placed), place(Rest, [Row | Placed], Rows).
safe(_, _, []).
safe(Row, Gap, [Other | Rest]) :-
  Row =\= Other + Gap, Row =\= Other - Gap, Next is Gap + 1, safe(Row, Next, Rest).

% Symbolic differentiation.
derive(x, 1) :- !.
derive(C, 0) :- atomic(C), !.
derive(U + V, D) :- derive(U, A), derive(V, B), plus(A, B, D).
derive(U * V, D) :- derive(U, A), derive(V, B), times(A, V, P), times(U, B, Q), plus(P, Q, D).
derive(U ^ N, D) :- M is N - 1, derive(U, A), times(N * U ^ M, A, D).
plus(A, B, C) :- (A == 0 -> C = B ; B == 0 -> C = A ; C = A + B).
times(A, B, C) :- ((A == 0 ; B == 0) -> C = 0 ; A == 1 -> C = B ; B == 1 -> C = A ; C = A * B).

% Measuring with jugs of three and five litres, by iterative deepening.
pour(_ - B, 3 - B).
pour(A - _, A - 5).
pour(_ - B, 0 - B).
pour(A - _, A - 0).
pour(A - B, C - D) :- T is A + B, (T > 5 -> C is T - 5, D = 5 ; C = 0, D = T).
pour(A - B, C - D) :- T is A + B, (T > 3 -> C = 3, D is T - 3 ; C = T, D = 0).
plan(0, _ - Goal, Goal, _, []) :- !.
plan(Steps, State, Goal, Seen, [Next | Rest]) :-
  Steps > 0, pour(State, Next), not(member(Next, Seen)),
  Left is Steps - 1, plan(Left, Next, Goal, [Next | Seen], Rest).
measure(Goal, States) :- range(1, 9, Ns), member(N, Ns), plan(N, 0 - 0, Goal, [0 - 0], States).

sums(N, Sums) :- range(1, N, Xs), findall(S, (member(A, Xs), member(B, Xs), S is A * B mod 7), All),
  sort(All, Sums).
|}

let queries size =
  Printf.sprintf
    {|
count(queens(%d, _), Solutions).
last_of(%d, Last).
derive(x ^ 3 * (x + 1) + 2 * x, Derivative).
measure(%d, States).
sums(%d, Residues).
append(Front, [c], [a, b]).
catch_once(_ is 1 / 0, Error, true).
undefined(predicate).
|}
    size size (if size > 1 then 4 else 2) (4 * size)
