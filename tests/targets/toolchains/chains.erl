-module(chains).
-export([main/0]).

main() ->
    io:format("ready~n"),
    outer().

outer() ->
    true = middle() > 0,
    outer().

middle() -> 1 + inner(1000000).

inner(0) -> 0;
inner(Count) -> inner(Count - 1).
