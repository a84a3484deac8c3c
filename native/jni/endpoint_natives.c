#include "natives.h"
#include "rr_transport.h"

#include <errno.h>

typedef int (*handshake_step)(struct rr_endpoint *, const uint8_t *, size_t);

static void read_path(JNIEnv *env, jbyteArray path, struct rr_address *address) {
    (*env)->GetByteArrayRegion(env, path, 0, sizeof address->path, (jbyte *)&address->path);
}

static jlong listenerOpen(JNIEnv *env, jclass type, jlong handle, jbyteArray host, jint port,
                          jbyteArray provider, jint kind, jbyteArray path, jlong id) {
    struct rr_event_channel *channel = rr_pointer(handle);
    struct rr_address address = rr_address_of(env, host, port, provider, kind);
    read_path(env, path, &address);
    struct rr_listener *listener = NULL;
    int error = channel->transport->listen(channel, &address, id, &listener);
    return rr_handle(error, listener);
}

static jint listenerPort(JNIEnv *env, jclass type, jlong handle) {
    return ((const struct rr_listener *)rr_pointer(handle))->port;
}

static void listenerClose(JNIEnv *env, jclass type, jlong handle) {
    struct rr_listener *listener = rr_pointer(handle);
    listener->transport->listener_close(listener);
}

static jlong endpointResolve(JNIEnv *env, jclass type, jlong handle, jbyteArray host, jint port,
                             jbyteArray provider, jint kind, jbyteArray path, jlong id,
                             jint timeout_ms) {
    struct rr_event_channel *channel = rr_pointer(handle);
    struct rr_address address = rr_address_of(env, host, port, provider, kind);
    read_path(env, path, &address);
    struct rr_endpoint *endpoint = NULL;
    int error = channel->transport->endpoint_resolve(channel, &address, id, timeout_ms, &endpoint);
    return rr_handle(error, endpoint);
}

static jint endpointCreate(JNIEnv *env, jclass type, jlong handle, jbyteArray host, jint port,
                           jbyteArray provider, jint kind, jlong id, jobject event) {
    struct rr_event_channel *channel = rr_pointer(handle);
    struct rr_address address = rr_address_of(env, host, port, provider, kind);
    struct rr_event *out = rr_event_in(env, event);
    return out ? channel->transport->endpoint_create(channel, &address, id, out) : -EINVAL;
}

static jlong peerFind(JNIEnv *env, jclass type, jlong handle, jbyteArray host, jint port,
                      jlong ticket, jint timeout_ms) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    struct rr_address address = {.port = port};
    rr_copy_text(env, host, address.host, sizeof address.host);
    return endpoint->transport->peer_find(endpoint, &address, ticket, timeout_ms);
}

static jlong peerOfSender(JNIEnv *env, jclass type, jlong handle, jlong source, jbyteArray header) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    char bytes[RR_MAX_PRIVATE_DATA] = {0};
    rr_copy_text(env, header, bytes, sizeof bytes);
    return endpoint->transport->peer_of_sender(endpoint, source, (const uint8_t *)bytes);
}

static jint endpointCheckKey(JNIEnv *env, jclass type, jlong handle, jlong key) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return endpoint->transport->key_check ? endpoint->transport->key_check(endpoint, key) : 0;
}

static jint endpointAdopt(JNIEnv *env, jclass type, jlong handle, jlong channel, jlong id) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return endpoint->transport->endpoint_adopt(endpoint, rr_pointer(channel), id);
}

static jint endpointOpen(JNIEnv *env, jclass type, jlong handle, jlong domain, jlong cq,
                         jlong receive_queue, jint send_depth, jint receive_depth, jint masked) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    struct rr_endpoint_config config = {.domain = rr_pointer(domain),
                                        .cq = rr_pointer(cq),
                                        .receive_queue = rr_pointer(receive_queue),
                                        .send_depth = send_depth,
                                        .receive_depth = receive_depth,
                                        .masked = masked};
    return endpoint->transport->endpoint_open(endpoint, &config);
}

static void endpointLimits(JNIEnv *env, jclass type, jlong handle, jlongArray limits) {
    const struct rr_endpoint *endpoint = rr_pointer(handle);
    jlong values[] = {endpoint->capabilities,
                      (jlong)endpoint->max_transfer,
                      (jlong)endpoint->max_window,
                      endpoint->max_segments,
                      endpoint->max_inline,
                      endpoint->header_length,
                      endpoint->number,
                      endpoint->port,
                      endpoint->max_read_segments ? endpoint->max_read_segments
                                                  : endpoint->max_segments,
                      endpoint->mtu};
    (*env)->SetLongArrayRegion(env, limits, 0, RR_COUNT(values), values);
}

static jint with_private_data(JNIEnv *env, handshake_step step, struct rr_endpoint *endpoint,
                              jbyteArray array) {
    uint8_t data[UINT8_MAX];
    jsize length = (*env)->GetArrayLength(env, array);
    if ((size_t)length > sizeof data) {
        return -EMSGSIZE;
    }
    (*env)->GetByteArrayRegion(env, array, 0, length, (jbyte *)data);
    return step(endpoint, data, length);
}

static jint endpointConnect(JNIEnv *env, jclass type, jlong handle, jbyteArray data) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return with_private_data(env, endpoint->transport->endpoint_connect, endpoint, data);
}

static jint endpointAccept(JNIEnv *env, jclass type, jlong handle, jbyteArray data) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return with_private_data(env, endpoint->transport->endpoint_accept, endpoint, data);
}

static jint endpointReject(JNIEnv *env, jclass type, jlong handle, jbyteArray data) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return with_private_data(env, endpoint->transport->endpoint_reject, endpoint, data);
}

static jint endpointStop(JNIEnv *env, jclass type, jlong handle) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    return endpoint->transport->endpoint_stop(endpoint);
}

static void endpointClose(JNIEnv *env, jclass type, jlong handle) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    endpoint->transport->endpoint_close(endpoint);
}

static jlong windowOpen(JNIEnv *env, jclass type, jlong handle, jlong registration, jlong address,
                        jlong length, jint access) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    struct rr_sge range = {
        .address = rr_pointer(address), .length = length, .registration = rr_pointer(registration)};
    struct rr_window *window = NULL;
    int error = endpoint->transport->window_open(endpoint, &range, access, &window);
    return rr_handle(error, window);
}

static jlong windowAddress(JNIEnv *env, jclass type, jlong window) {
    return (jlong)((const struct rr_window *)rr_pointer(window))->address;
}

static jlong windowKey(JNIEnv *env, jclass type, jlong window) {
    return (jlong)((const struct rr_window *)rr_pointer(window))->key;
}

static void windowClose(JNIEnv *env, jclass type, jlong handle, jlong window) {
    struct rr_endpoint *endpoint = rr_pointer(handle);
    endpoint->transport->window_close(endpoint, rr_pointer(window));
}

jint rr_register_endpoint(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(listenerOpen, "(J[BI[BI[BJ)J"),
        RR_NATIVE(listenerPort, "(J)I"),
        RR_NATIVE(listenerClose, "(J)V"),
        RR_NATIVE(endpointResolve, "(J[BI[BI[BJI)J"),
        RR_NATIVE(endpointCreate, "(J[BI[BIJLjava/nio/ByteBuffer;)I"),
        RR_NATIVE(peerFind, "(J[BIJI)J"),
        RR_NATIVE(peerOfSender, "(JJ[B)J"),
        RR_NATIVE(endpointCheckKey, "(JJ)I"),
        RR_NATIVE(endpointAdopt, "(JJJ)I"),
        RR_NATIVE(endpointOpen, "(JJJJIII)I"),
        RR_NATIVE(endpointLimits, "(J[J)V"),
        RR_NATIVE(endpointConnect, "(J[B)I"),
        RR_NATIVE(endpointAccept, "(J[B)I"),
        RR_NATIVE(endpointReject, "(J[B)I"),
        RR_NATIVE(endpointStop, "(J)I"),
        RR_NATIVE(endpointClose, "(J)V"),
        RR_NATIVE(windowOpen, "(JJJJI)J"),
        RR_NATIVE(windowAddress, "(J)J"),
        RR_NATIVE(windowKey, "(J)J"),
        RR_NATIVE(windowClose, "(JJ)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
