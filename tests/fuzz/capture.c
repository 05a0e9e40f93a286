/* Raw IP packets, through TCP reassembly and the decoder, to a recording's lines. */
#include "fuzz.h"

#include <pcap/dlt.h>
#include <stdlib.h>

#include "capture/importer.h"

static void ignore_line(void *context, struct kf_bytes line)
{
    (void)context;
    (void)line;
}

/* Each packet has its size in two bytes before it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct kf_importer importer;
    struct kf_error error;
    FILE *scratch = kf_must(tmpfile());
    kf_importer_init(&importer, scratch, (kf_ports){0}, "fuzz");
    for (int64_t at_ms = 1000000; size >= 2; at_ms += 90) {
        struct kf_bytes bytes = {data + 2, KF_MIN((size_t)(data[0] << 8 | data[1]), size - 2)};
        kf_importer_add(&importer, &(struct kf_packet){.at_ms = at_ms,
                                                       .link_type = DLT_RAW,
                                                       .bytes = bytes,
                                                       .wire_size = bytes.size});
        data += 2 + bytes.size;
        size -= 2 + bytes.size;
    }
    if (kf_importer_end(&importer, &error) &&
        !kf_draft_read(&importer.draft, ignore_line, NULL, &error))
        abort();
    kf_importer_free(&importer);
    fclose(scratch);
    return 0;
}
