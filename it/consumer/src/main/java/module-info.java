module example {
    requires io.reactorrdma;
}
