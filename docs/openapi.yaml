openapi: 3.1.0
info:
  title: kafault control port
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: >
    Served on `--control`. Any field may be given in the query or in a JSON body.
    http.md explains cursors, scopes and limits. Later releases may add fields to any answer.
servers:
  - url: http://127.0.0.1:8474
security: [{}, {bearer: []}, {basic: []}]

paths:
  /:
    get:
      summary: The HTML timeline, which keeps itself up to date
      parameters: [$ref: "#/components/parameters/cursor", $ref: "#/components/parameters/scope"]
      responses:
        "200": {description: The page, content: {text/html: {}}}
        4XX: &error {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      summary: Whether the proxy serves; it needs no token
      security: []
      responses:
        "200": &serves
          description: It serves
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        "503": *error
  /readyz:
    get:
      summary: Whether it serves and the cluster accepts a connection; it needs no token
      security: []
      responses: {"200": *serves, "503": *error}
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The text format, content: {text/plain: {}}}
        4XX: *error

  /v1/groups:
    get:
      summary: Every group that has come through
      responses:
        "200":
          description: The groups
          content:
            application/json:
              schema:
                type: object
                required: [groups, cursor]
                properties:
                  groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
                  cursor: &cursor {$ref: "#/components/schemas/Cursor"}
        4XX: *error
  /v1/groups/{group}:
    parameters: [&group {name: group, in: path, required: true, schema: {type: string}}]
    get:
      summary: One group
      responses: &group-answers
        "200":
          description: The group
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        4XX: *error
  /v1/groups/{group}/await:
    parameters: [*group]
    get:
      summary: Wait until the group is stable; 408 if it is not in time
      parameters:
        - {name: members, in: query, schema: {type: integer, minimum: 0}, description: With so many}
        - &within {name: within, in: query, schema: {$ref: "#/components/schemas/Time"},
                   description: "60s by default, 10m at most"}
        - $ref: "#/components/parameters/cursor"
        - {name: calm, in: query, schema: {$ref: "#/components/schemas/Time"}, description: For so long}
        - {name: fetching, in: query, schema: {type: boolean},
           description: And every new owner has fetched}
      responses: *group-answers
  /v1/groups/{group}/await-commit:
    parameters: [*group]
    get:
      summary: Wait until the group has committed that offset or a later one; 409 for a share group
      parameters:
        - {name: topic, in: query, required: true, schema: {type: string}}
        - {name: partition, in: query, required: true, schema: {type: integer, minimum: 0}}
        - {name: offset, in: query, required: true, schema: {type: integer, minimum: 0}}
        - *within
      responses: *group-answers
  /v1/groups/{group}/await-caught-up:
    parameters: [*group]
    get:
      summary: Wait until the group has committed every record that is there now
      parameters: [*within]
      responses: *group-answers
  /v1/groups/{group}/members/{member}:
    parameters:
      - *group
      - {name: member, in: path, required: true, schema: {$ref: "#/components/schemas/Selector"}}
    get:
      summary: The member that a selector means now
      responses:
        "200":
          description: The member
          content: {application/json: {schema: {$ref: "#/components/schemas/Member"}}}
        4XX: *error
  /v1/groups/{group}/kill:
    parameters: [*group]
    post:
      summary: Kill a member on the wire
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [member]
              properties:
                member: {$ref: "#/components/schemas/Selector"}
                mode: {enum: [disconnect, silence, evict]}
                duration: &time {$ref: "#/components/schemas/Time"}
                reason: {type: string, description: For the leave that evict sends}
                ttl: *time
                scope: {type: integer}
      responses: &fault-answers
        "200": &fault
          description: The fault
          content: {application/json: {schema: {$ref: "#/components/schemas/Fault"}}}
        4XX: *error
        "503": *error
  /v1/groups/{group}/revive:
    parameters: [*group]
    post:
      summary: Undo the kill of one member, or of all
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {member: {type: string}}}
      responses: &undone
        "200":
          description: The ids of the faults that this ended
          content:
            application/json:
              schema:
                type: object
                required: [undone, cursor]
                properties: {undone: {type: array, items: {type: integer}}, cursor: *cursor}
        4XX: *error

  /v1/rules:
    get:
      summary: The faults that have not ended, whoever armed them
      parameters: [$ref: "#/components/parameters/scope"]
      responses:
        "200":
          description: The faults
          content:
            application/json:
              schema:
                type: object
                required: [rules]
                properties: {rules: {type: array, items: {$ref: "#/components/schemas/Fault"}}}
        4XX: *error
    post:
      summary: Arm a rule
      requestBody:
        content:
          application/json:
            schema:
              description: The keys of a rule, as in faults.md
              type: object
              properties: {ttl: *time, scope: {type: integer}}
              additionalProperties: {type: [string, number, boolean, "null"]}
      responses: {"201": *fault, 4XX: *error, "503": *error}
  /v1/rules/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: {type: integer}}]
    get: {summary: One fault and its hits, responses: *fault-answers}
    put:
      summary: Let it last for `ttl` from now on; 409 if it has ended or is a script's
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [ttl], properties: {ttl: *time}}
      responses: *fault-answers
    delete: {summary: Undo it, responses: *fault-answers}
  /v1/rules/{id}/await:
    parameters: [*id]
    get:
      summary: Wait until it has fired; 408 if not in time, 409 if it never can
      parameters: [{name: hits, in: query, schema: {type: integer, minimum: 1, default: 1}}, *within]
      responses: *fault-answers
  /v1/rules/{id}/release:
    parameters: [*id]
    post: {summary: Let go of the calls that a hold holds now, responses: *fault-answers}
  /v1/racks/{broker}:
    parameters: [{name: broker, in: path, required: true, schema: {type: integer}}]
    put:
      summary: Show the broker in another rack, or with null in none
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [rack]
              properties:
                {rack: {type: [string, "null"]}, duration: *time, ttl: *time, scope: {type: integer}}
      responses: *fault-answers
    delete: {summary: Show its own rack again, responses: *undone}
  /v1/reset:
    post: {summary: Undo every fault and stop every script, responses: *undone}

  /v1/scripts:
    get:
      summary: The scripts that were started here
      responses:
        "200":
          description: The scripts
          content:
            application/json:
              schema:
                type: object
                required: [scripts]
                properties: {scripts: {type: array, items: {$ref: "#/components/schemas/Script"}}}
        4XX: *error
    post:
      summary: Start an installed scenario, or a Lua script in the sandbox
      requestBody:
        content:
          application/json:
            schema:
              type: object
              oneOf: [required: [scenario], required: [source]]
              properties:
                scenario: {type: string}
                source: {type: string}
                name: {type: string}
                args: {type: object}
                ttl: *time
                scope: {type: integer}
      responses:
        "201": &script
          description: The script
          content: {application/json: {schema: {$ref: "#/components/schemas/Script"}}}
        4XX: *error
        "503": *error
  /v1/scripts/{id}:
    parameters: [*id]
    get: {summary: Its state and log, responses: &script-answers {"200": *script, 4XX: *error}}
    delete: {summary: Stop it and undo its faults, responses: *script-answers}
  /v1/scripts/{id}/await:
    parameters: [*id]
    get: {summary: Wait for its result, parameters: [*within], responses: *script-answers}

  /v1/scopes:
    get:
      summary: The scopes that are open
      responses:
        "200":
          description: The scopes
          content:
            application/json:
              schema:
                type: object
                required: [scopes]
                properties: {scopes: {type: array, items: {$ref: "#/components/schemas/Scope"}}}
        4XX: *error
    post:
      summary: Open a scope for some groups; 409 if another has one of them
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [groups]
              properties:
                groups: &names {type: [array, string], items: {type: string}}
                name: {type: string}
                ttl: *time
                strict: {type: boolean}
                check: *names
                no_check: *names
                ignore_group: *names
                ignore_topic: *names
                max_rebalances: {type: integer, minimum: 0}
                max_pause: *time
                settle: *time
                topic: *names
                feed: {type: string, description: "This and the fields below are in records.md"}
                feed_rate: {type: integer, minimum: 1}
                feed_value: {type: string}
                feed_key: {type: string}
                feed_anyway: {type: boolean}
                source: {type: string}
                source_id: {type: string}
                sink: *names
                dead_letter: *names
                sink_match: {type: string}
                guarantee: {enum: [at-least-once, exactly-once, at-most-once]}
      responses:
        "201":
          description: The scope
          content: {application/json: {schema: {$ref: "#/components/schemas/Scope"}}}
        4XX: *error
  /v1/scopes/{id}:
    parameters: [*id]
    delete:
      summary: Undo its faults, stop its scripts, and give its own report
      parameters: [&format {name: format, in: query, schema: {enum: [json, text, html, junit, markdown]}}]
      responses: &report
        "200":
          description: The report
          headers:
            Kafault-Verdict: {schema: {$ref: "#/components/schemas/Verdict"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            text/plain: {}
            text/html: {}
            application/xml: {}
            text/markdown: {}
        4XX: *error
  /v1/report:
    get:
      summary: The report so far
      parameters:
        [$ref: "#/components/parameters/cursor", $ref: "#/components/parameters/scope", *format]
      responses: *report
  /v1/timeline:
    post:
      summary: What the live page lacks; only the page of the same release can read the blocks
      parameters: [$ref: "#/components/parameters/cursor", $ref: "#/components/parameters/scope"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                have: {type: string, description: "The digests of its blocks, with spaces between"}
      responses:
        "200":
          description: The page's data, in blocks of text
          content:
            application/json:
              schema:
                type: object
                required: [sections, blocks]
                properties:
                  sections:
                    description: The digests of the run's blocks, and then of each group's
                    type: array
                    items: {type: array, items: {type: string}}
                  blocks:
                    description: By digest, those that are not in `have`
                    type: object
                    additionalProperties: {type: string}
        4XX: *error
  /v1/events:
    get:
      summary: From now on, the lines of the recording, and a `rebalance` line as each one ends
      parameters:
        - {name: types, in: query, schema: {type: string}, example: "hit,rebalance"}
        - {name: snapshot, in: query, schema: {type: boolean},
           description: "Begin as a piece does, with all that holds now"}
      responses:
        "200": &lines {description: JSON Lines, content: {application/x-ndjson: {}}}
        4XX: *error
  /v1/pieces:
    get:
      summary: The flight recorder's pieces; 409 without one
      parameters: [{name: last, in: query, schema: *time}]
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema:
                type: object
                required: [pieces]
                properties:
                  pieces:
                    type: array
                    items:
                      type: object
                      required: [name, bytes, written_ms]
                      properties:
                        {name: {type: string}, bytes: {type: integer}, written_ms: {type: integer}}
        4XX: *error
  /v1/pieces/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      summary: One piece. It is gzipped if it is complete, even if it was not when it was listed
      responses:
        "200": {description: JSON Lines, content: {application/x-ndjson: {}, application/gzip: {}}}
        4XX: *error

  /v1/advertise:
    get:
      summary: The addresses that clients are told
      parameters:
        - {name: listener, in: query, schema: {type: integer, default: 0},
           description: "Which --listen, from 0"}
      responses: &addresses
        "200":
          description: The addresses
          content:
            application/json:
              schema:
                type: object
                required: [host, bootstrap_port, brokers]
                properties:
                  host: {type: [string, "null"]}
                  bootstrap_port: {type: integer}
                  brokers:
                    type: array
                    items:
                      type: object
                      required: [id, port, advertised_port]
                      properties:
                        {id: {type: integer}, port: {type: integer}, advertised_port: {type: integer}}
        4XX: *error
    put:
      summary: Replace them; an empty object brings back those of the command line
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                host: {type: string}
                ports:
                  description: The port to tell, by the proxy's own
                  type: object
                  additionalProperties: {type: [integer, string]}
                listener: {type: integer}
      responses: *addresses

  /version:
    get: {tags: [Toxiproxy], responses: &toxiproxy {2XX: {$ref: "#/components/responses/Toxiproxy"}, 4XX: *error}}
  /reset:
    post: &toxiproxy-call {tags: [Toxiproxy], responses: *toxiproxy}
  /populate:
    post: *toxiproxy-call
  /proxies:
    get: *toxiproxy-call
    post: *toxiproxy-call
  /proxies/{proxy}:
    parameters: [&proxy {name: proxy, in: path, required: true, schema: {const: kafka}}]
    get: *toxiproxy-call
    post: *toxiproxy-call
    patch: *toxiproxy-call
    delete: *toxiproxy-call
  /proxies/{proxy}/toxics:
    parameters: [*proxy]
    get: *toxiproxy-call
    post: *toxiproxy-call
  /proxies/{proxy}/toxics/{toxic}:
    parameters: [*proxy, {name: toxic, in: path, required: true, schema: {type: string}}]
    get: *toxiproxy-call
    post: *toxiproxy-call
    patch: *toxiproxy-call
    delete: *toxiproxy-call

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "Any user, and the token as password"}
  parameters:
    cursor: {name: cursor, in: query, schema: *cursor, description: Only what came after it counts}
    scope: {name: scope, in: query, schema: {type: integer}}
  responses:
    Toxiproxy:
      description: As Toxiproxy 2.11 answers
      content: {application/json: {schema: {type: [object, array]}}}
    Error:
      description: What was wrong
      content:
        application/json:
          schema:
            type: object
            required: [error, field, status]
            properties:
              error: {type: string}
              field: {type: [string, "null"], description: The field or header at fault}
              status: {type: integer}
  schemas:
    Time: {type: string, examples: [250ms, 7s, 2m]}
    Cursor: {type: integer, description: "A moment, in Unix milliseconds by the proxy's clock"}
    Selector:
      type: string
      description: "A name, member id, instance id or client id; `leader`; or `owner:TOPIC/PARTITION`"
    Verdict: {enum: [pass, fail, error, untested]}
    Partition:
      type: object
      required: [topic, partition]
      properties: {topic: {type: string}, partition: {type: integer}}
    Member:
      type: object
      required: [name, member_id, generation, partitions, killed_by, bypasses]
      properties:
        name: {type: string}
        member_id: &text {type: [string, "null"]}
        member_ids: {type: array, items: {type: string}}
        client_id: *text
        instance_id: *text
        pid: &number {type: [integer, "null"]}
        software: *text
        refused: *text
        protocol: {type: string}
        rack: *text
        bypasses: {type: boolean, description: It does not come through this proxy}
        generation: *number
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}}
        killed_by: *number
        application_server: *text
        task_offsets: {type: array}
        subscription: {type: array, items: {type: string}}
        margins: {type: object, description: See diagnoses.md}
    Group:
      type: object
      required: [id, protocol, state, generation, leader, coordinator, members, killed, rebalances,
                 last_rebalance, cursor]
      properties:
        id: {type: string}
        protocol: {enum: [classic-eager, classic-cooperative, consumer, share, streams, other]}
        state: {enum: [stable, rebalancing, empty]}
        generation: *number
        leader: *text
        coordinator: *number
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
        killed: {type: array, items: {type: string}}
        rebalances: {type: integer}
        last_rebalance: {type: [object, "null"], description: "As in the report; see report.md"}
        cursor: *cursor
    Fault:
      type: object
      required: [id, rule, action, state, hits, group, member, scope, dry_run, cursor, expires_ms,
                 expires_at]
      properties:
        id: {type: integer}
        rule: {type: object}
        action: {type: string}
        state: {enum: [armed, active, ended]}
        hits: {type: integer}
        group: *text
        member: *text
        scope: *number
        dry_run: {type: boolean}
        cursor: *cursor
        expires_ms: *number
        expires_at: *text
    Script:
      type: object
      required: [id, name, state, message, log, scope, dry_run, cursor, expires_ms, expires_at]
      properties:
        id: {type: integer}
        name: {type: string}
        state: {enum: [running, done, failed, skipped, error, unfinished, stopped]}
        message: *text
        log: {type: array, items: {type: string}}
        scope: *number
        dry_run: {type: boolean}
        cursor: *cursor
        expires_ms: *number
        expires_at: *text
    Scope:
      type: object
      required: [id, name, groups, cursor, expires_ms, expires_at]
      properties:
        id: {type: integer}
        name: *text
        run: {type: string, description: "What stands for {run} in its groups, topics and sinks"}
        groups: {type: array, items: {type: string}}
        cursor: *cursor
        expires_ms: *number
        expires_at: *text
    Report:
      description: See report.md
      type: object
      required: [verdict, reasons, checks, faults, groups]
      properties:
        verdict: {$ref: "#/components/schemas/Verdict"}
        reasons: {type: array, items: {type: string}}
        start_ms: *number
        stop_ms: *number
        end_ms: *number
        complete: {type: boolean}
        dry_run: {type: boolean}
        records: {type: [object, "null"]}
        selection: {type: [object, "null"]}
        errors: {type: array}
        outages: {type: array}
        throttling: {type: array}
        seed: *number
        undecodable: {type: integer}
        checks: {type: array}
        diagnoses: {type: array}
        faults: {type: array}
        marks: {type: array}
        groups: {type: array}
        readers: {type: array}
        producers: {type: array}
