%{ let parse_error message = print_endline message %}

%token <float> NUMBER
%token <string> NAME
%token PLUS MINUS TIMES OPEN CLOSE SEMICOLON EOF
%left PLUS MINUS
%left TIMES
%start statements
%type <(float * int * int) list> statements

%%

statements: list EOF { List.rev $1 };

list:
  | { [] }
  | list expr SEMICOLON { ($2, Parsing.rhs_start 2, Parsing.symbol_end ()) :: $1 }
  | list error SEMICOLON { (nan, Parsing.symbol_start (), Parsing.rhs_end 3) :: $1 };

expr:
  | NUMBER { $1 }
  | NAME { if $1 = "bad" then raise Parse_error else 1. }
  | OPEN expr CLOSE { $2 }
  | expr PLUS expr { $1 +. $3 }
  | expr MINUS expr { $1 -. $3 }
  | expr TIMES expr { $1 *. $3 };
