#!/bin/bash
# Everyday programs at work whose output is always the same. Each outcome has that output's checksum.
#   tools.sh list   prints the names of the tests
#   tools.sh run    runs those that the file `picked` names
set -u -o pipefail

test_bash_traps_and_jobs() {
    bash -ec '
        trap "got=\$((got + 1))" USR1
        trap "echo trapped" TRAP
        got=0
        for i in {1..50}; do kill -USR1 $$; sum=$(echo $i | (read -r n; echo $((n + ${sum:-0})))); done
        kill -TRAP $$
        coproc cat
        echo "$got $sum" >&"${COPROC[1]}"
        read -r line <&"${COPROC[0]}"
        echo "$line"
        sleep 100 &
        kill -KILL $!
        wait $! || echo $?
        read -rt 0.2 <&"${COPROC[0]}" || echo $?'
}

test_git_packs_and_checks_a_history() {
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
    export GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.org,DATE='2020-01-01T00:00:00Z'}
    git init -qb main first && cd first || return
    for i in {1..12}; do
        seq "$i" $((i * 500)) >"file$((i % 4))" && git add . && git commit -qm "$i" || return
    done
    git -c pack.threads=2 gc -q --aggressive && git clone -q --no-local . ../second &&
        git -C ../second fsck --full --strict && git -C ../second log --stat
}

test_node_timers_children_and_workers() {
    node -e '
        const { execFile } = require("child_process"), { Worker } = require("worker_threads");
        const { once } = require("events"), { promisify } = require("util");
        (async () => {
            const alive = setInterval(() => {}, 5);
            console.log((await promisify(execFile)("echo", ["child"])).stdout);
            console.log(await once(new Worker(`let sum = 0;
                for (let i = 0; i < 1e7; i++) sum = (sum + i) % 1000003;
                require("worker_threads").parentPort.postMessage(sum)`, { eval: true }), "message"));
            console.log(await promisify(require("crypto").pbkdf2)("a", "b", 2000, 16, "sha256"));
            const signalled = once(process, "SIGUSR2");
            process.kill(process.pid, "SIGUSR2");
            console.log(await signalled);
            await require("timers/promises").setTimeout(200);
            clearInterval(alive);
        })();'
}

test_perl_dies_out_of_handlers_and_forks() {
    perl -MPOSIX -e '
        $| = 1;
        $SIG{ALRM} = sub { die "late\n" };
        eval { alarm 1; sleep 100 }; print $@;
        eval { die "$_\n" } or $sum += $@ for 1 .. 2000;
        for $i (1 .. 20) { fork or POSIX::_exit($i); wait; $sum += $? >> 8 }
        sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGTRAP));
        $SIG{TRAP} = sub { print "trapped\n" };
        kill TRAP => $$;
        print "$sum\n";
        sigprocmask(SIG_UNBLOCK, POSIX::SigSet->new(SIGTRAP));
        print `echo child`;'
}

test_redis_saves_in_a_fork_and_loads_again() {
    local ask=(redis-cli -s socket) server
    redis-server --port 0 --unixsocket socket --enable-debug-command yes >log &
    server=$!
    until "${ask[@]}" ping 2>/dev/null; do
        kill -0 $server && sleep 0.05 || return
    done
    "${ask[@]}" debug populate 5000
    "${ask[@]}" bgsave
    while [[ $("${ask[@]}" info persistence) == *rdb_bgsave_in_progress:1* ]]; do sleep 0.05; done
    "${ask[@]}" debug reload nosave
    "${ask[@]}" debug digest
    "${ask[@]}" shutdown nosave
    wait $server
}

test_sqlite_checks_itself() {
    sqlite3 -init /dev/null data 'pragma journal_mode = wal; pragma threads = 2' \
        'create table t as select value x, hex(value * value) y from generate_series(1, 5000)' \
        'create index i on t(y); delete from t where x % 7 = 0; vacuum' \
        '.selftest --init' .selftest 'pragma integrity_check' .sha3sum
}

test_xz_and_sort_in_threads() {
    seq 30000 | xz -T2 -1 --block-size=32KiB | xz -d | LC_ALL=C sort -r --parallel=2 -S 200K
}

if [[ $1 == list ]]; then
    compgen -A function test_
    exit
fi
for name in $(<picked); do
    folder=$(mktemp -d -p .)
    sum=$(cd "$folder" && "$name" | cksum) && outcome=PASS || outcome=FAIL
    echo "--- $outcome $sum: $name"
    rm -rf "$folder"
done
