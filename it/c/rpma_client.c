/*
 * usage: rpma_client HOST PORT TEXT
 * Prints the text at the start of a server's memory, replaces it, flushes, and reads it back.
 */
#include <librpma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH 256UL

static void check(int result, const char *step) {
    if (result != 0) {
        (void)fprintf(stderr, "%s: %s\n", step, rpma_err_2str(result));
        exit(1);
    }
}

static void finish(struct rpma_conn *connection, int posted, const char *step) {
    check(posted, step);
    struct rpma_cq *queue = NULL;
    struct ibv_wc entry;
    check(rpma_conn_get_cq(connection, &queue), step);
    int result = 0;
    while ((result = rpma_cq_get_wc(queue, 1, &entry, NULL)) == RPMA_E_NO_COMPLETION) {
        (void)rpma_cq_wait(queue);
    }
    check(result == 0 && entry.status != IBV_WC_SUCCESS ? RPMA_E_PROVIDER : result, step);
}

static struct rpma_conn *connect_to(struct rpma_peer *peer, const char *host, const char *port) {
    struct rpma_conn_req *request = NULL;
    struct rpma_conn *connection = NULL;
    enum rpma_conn_event event = RPMA_CONN_UNDEFINED;
    check(rpma_conn_req_new(peer, host, port, NULL, &request), "resolve");
    check(rpma_conn_req_connect(&request, NULL, &connection), "connect");
    check(rpma_conn_next_event(connection, &event), "wait");
    check(event == RPMA_CONN_ESTABLISHED ? 0 : RPMA_E_PROVIDER, "be accepted");
    return connection;
}

int main(int count, char **arguments) {
    static char bytes[2 * LENGTH];
    check(count == 4 ? 0 : RPMA_E_INVAL, "usage: rpma_client HOST PORT TEXT");
    struct ibv_context *device = NULL;
    struct rpma_peer *peer = NULL;
    struct rpma_mr_local *ours = NULL;
    struct rpma_mr_remote *theirs = NULL;
    struct rpma_conn_private_data data;
    check(rpma_utils_get_ibv_context(arguments[1], RPMA_UTIL_IBV_CONTEXT_REMOTE, &device), "find");
    check(rpma_peer_new(device, &peer), "open");
    check(rpma_mr_reg(peer, bytes, sizeof bytes, RPMA_MR_USAGE_READ_DST | RPMA_MR_USAGE_WRITE_SRC,
                      &ours),
          "register");
    struct rpma_conn *connection = connect_to(peer, arguments[1], arguments[2]);
    check(rpma_conn_get_private_data(connection, &data), "get the descriptor");
    check(rpma_mr_remote_from_descriptor(data.ptr, data.len, &theirs), "decode the descriptor");

    int always = RPMA_F_COMPLETION_ALWAYS;
    finish(connection, rpma_read(connection, ours, 0, theirs, 0, LENGTH - 1, always, NULL), "read");
    printf("read: %s\n", bytes);
    (void)snprintf(bytes, LENGTH, "%s", arguments[3]);
    check(rpma_write(connection, theirs, 0, ours, 0, LENGTH, RPMA_F_COMPLETION_ON_ERROR, NULL),
          "write");
    finish(connection,
           rpma_flush(connection, theirs, 0, LENGTH, RPMA_FLUSH_TYPE_VISIBILITY, always, NULL),
           "flush");
    finish(connection, rpma_read(connection, ours, LENGTH, theirs, 0, LENGTH - 1, always, NULL),
           "read back");
    printf("read back: %s\n", &bytes[LENGTH]);
    check(rpma_conn_disconnect(connection), "disconnect");
    return 0;
}
