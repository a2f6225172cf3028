//! The table: names, the roles of the operands, and the options that matter.
//!
//! A reader whose row misses a way to write does no harm: the sandbox gives it nothing writable.

use super::Role::*;
use super::{Grammar, Program, changes, reads, unlisted};

/// The words that ask these programs for their version, as `--version` asks any.
pub(super) const VERSION_WORDS: &[(&str, &str)] = &[
    ("-V", "python pip cargo rustc"),
    ("-v", "node npm pnpm yarn tsc perl ruby php lua make"),
    (
        "-v -dumpversion -dumpmachine",
        "cc c++ gcc g++ clang clang++",
    ),
    ("-version", "java javac sqlite"),
    ("version", "go"),
];

#[rustfmt::skip]
pub(super) const BUILTINS: &[Program] = &[
    reads(": true false echo pwd exit return break continue shift times type help dirs umask \
           ulimit", &[Text], &[]),
    reads("cd pushd popd", &[Read], &[]).with(Grammar::Cd),
    reads("test [", &[Text], &[]).with(Grammar::Test),
    changes("source .", &[Read], &[]).with(Grammar::Source),
    reads("set shopt", &[ShellOption], &[(Hides, "-k -H")]),
    reads("printf", &[Text], &[(Variable, "-v")]),
    reads("read", &[Variable], &[(Variable, "-a"), (Text, "-d -i -n -N -p -t -u")]),
    reads("mapfile readarray", &[Variable], &[(Text, "-c -d -n -O -s -u"), (Macro, "-C")]),
    reads("getopts", &[Text, Variable, Text], &[]),
    reads("export readonly unset", &[Variable], &[]),
    reads("declare local typeset", &[Variable], &[(Hides, "-n"), (Lists, "-p")]),
    reads("let", &[Arithmetic], &[]),
    reads("wait", &[Text], &[(Variable, "-p")]),
    reads("jobs", &[Text], &[(Hides, "-x")]),
    reads("hash", &[Text], &[(Runs, "-p")]),
    reads("trap", &[Script, Text], &[(Lists, "-l -p")]).with(Grammar::InShell),
    reads("alias", &[Macro], &[]),
    reads("eval", &[Joined], &[]).with(Grammar::InShell),
    reads("command builtin", &[Command], &[(Lists, "-v -V")]).with(Grammar::InShell),
    reads("exec", &[Command], &[(Runs, "-a")]),
    changes("kill disown", &[Text], &[(Lists, "-l -L")]),
    unlisted("enable fc bind compgen complete", &[Runs], &[(Macro, "-C -W -x")]),
];

#[rustfmt::skip]
pub(super) const WRAPPERS: &[Program] = &[
    reads("sh bash dash", &[Guess], &[]).with(Grammar::Shell),
    reads("find", &[Read], &[]).with(Grammar::Find),
    reads("env", &[Environment, Command], &[
        (Flag, "-"),
        (Text, "-u --unset"),
        (Runs, "-a --argv0"),
        (Folder, "-C --chdir"),
        (Macro, "-S --split-string"),
    ]),
    reads("xargs", &[Command], &[
        (Text, "-d -E -L -n -P -s --delimiter --max-args --max-procs --max-chars"),
        (Read, "-a --arg-file"),
        (Placeholder, "-I -J"),
        (Braces, "-i --replace"),
        (Suffix, "-e -l --eof --max-lines"),
        (Variable, "--process-slot-var"),
    ]).with(Grammar::Xargs),
    reads("timeout", &[Text, Command], &[(Text, "-k -s --kill-after --signal")]),
    reads("nice", &[Command], &[(Text, "-n --adjustment")]),
    reads("ionice", &[Command], &[(Text, "-c -n -p -P -u --class --classdata")]),
    reads("stdbuf", &[Command], &[(Text, "-i -o -e --input --output --error")]),
    reads("time", &[Command], &[(Text, "-f --format"), (Write, "-o --output")]),
    reads("nohup setsid busybox toybox", &[Command], &[]),
    changes("flock", &[Write, Command], &[
        (Text, "-w -E --wait --timeout --conflict-exit-code"),
        (Script, "-c --command"),
    ]),
    unlisted("taskset chrt setarch runcon faketime", &[Text, Command], &[]),
    unlisted("chroot", &[Read, Command], &[(Text, "--userspec --groups")]),
    unlisted("watch", &[Joined], &[(Text, "-n -q --interval --equexit"), (Suffix, "-d")]),
    unlisted("parallel", &[Joined], &[
        (Text, "-j -n -N -I -P -L -d --jobs"),
        (Read, "-a --arg-file"),
    ]),
    unlisted("script", &[Write], &[(Script, "-c --command")]),
    unlisted("su runuser sg", &[Text], &[(Script, "-c --command"), (Runs, "-s --shell")]),
    unlisted("sudo doas pkexec run0", &[Environment, Command], &[
        (Text, "-u -g -h -p -C -T -U -r -t --user --group --host --prompt"),
        (Folder, "-D --chdir"),
    ]),
    unlisted("strace ltrace", &[Command], &[
        (Text, "-a -b -e -E -I -p -P -s -S -u"),
        (Write, "-o --output"),
    ]),
    unlisted("unshare nsenter setpriv prlimit fakeroot valgrind unbuffer chronic eatmydata \
              ccache xvfb-run linux32 linux64 firejail proxychains torsocks dbus-run-session \
              systemd-inhibit", &[Command], &[]),
    unlisted("numactl", &[Command], &[(Text, "-C -i -m -N -p")]),
    unlisted("systemd-run", &[Command], &[(Text, "-E -p -u --property --setenv --unit")]),
    unlisted("zsh ksh mksh ash rbash fish csh tcsh", &[Guess], &[]).with(Grammar::Shell),
];

#[rustfmt::skip]
pub(super) const READERS: &[Program] = &[
    reads("basename dirname expr factor seq sleep yes tr uname arch nproc whoami id groups \
           logname tty who users uptime free df ps pgrep pidof printenv which whereis locale \
           getconf cal numfmt lscpu lsblk lsusb vmstat top pstree w hostid uuidgen lsb_release \
           getopt envsubst tput getent findmnt mountpoint pathchk col colrm c++filt ncal pinky",
          &[Text], &[]),
    reads("cat rev sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum \
           base32 base64 tsort readlink zcat bzcat xzcat zstdcat zipinfo nm size readelf objdump \
           bc dc zcmp less more zless zmore basenc ptx namei lsattr getfacl ldd", &[Read], &[]),
    reads("wc", &[Read], &[(Read, "--files0-from")]),
    reads("ls dir vdir", &[Read], &[
        (Text, "-I -T -w --ignore --hide --time-style --format --sort"),
    ]),
    reads("tree", &[Read], &[
        (Text, "-I -L -P -H -T --filelimit --timefmt"),
        (Write, "-o"),
        (Alters, "-R"),
    ]),
    reads("du", &[Read], &[
        (Text, "-B -d -t --exclude --max-depth --threshold"),
        (Read, "-X --exclude-from --files0-from"),
    ]),
    reads("stat", &[Read], &[(Text, "-c --format --printf")]),
    reads("file", &[Read], &[
        (Text, "-e -F -P --separator"),
        (Read, "-f -m --files-from --magic-file"),
        (Alters, "-C --compile"),
    ]),
    reads("realpath", &[Read], &[(Text, "--relative-to --relative-base")]),
    reads("head tail", &[Read], &[(Text, "-c -n -s --bytes --lines --pid")]),
    reads("tac", &[Read], &[(Text, "-s --separator")]),
    reads("nl", &[Read], &[(Text, "-b -d -f -h -i -l -n -s -v -w --number-separator")]),
    reads("cut", &[Read], &[
        (Text, "-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter"),
    ]),
    reads("paste", &[Read], &[(Text, "-d --delimiters")]),
    reads("join", &[Read], &[(Text, "-1 -2 -a -e -j -o -t -v")]),
    reads("comm", &[Read], &[(Text, "--output-delimiter")]),
    reads("column", &[Read], &[(Text, "-c -N -o -s --separator --output-separator")]),
    reads("fold fmt pr expand unexpand", &[Read], &[(Text, "-w -p -h --width --prefix --tabs")]),
    reads("od hexdump hd strings", &[Read], &[(Text, "-A -e -j -n -N -t")]),
    reads("xxd", &[Read, Write], &[
        (Text, "-c -g -l -n -o -s -cols -groupsize -len -name -seek"),
        (Suffix, "-p -r"),
    ]),
    reads("cmp", &[Read], &[(Text, "-i -n")]),
    reads("sdiff", &[Read], &[
        (Text, "-I -w --width"),
        (Write, "-o --output"),
        (Runs, "--diff-program"),
    ]),
    reads("diff diff3 zdiff", &[Read], &[
        (Text, "-C -D -F -I -L -U -W -x --exclude --label --ignore-matching-lines"),
        (Read, "-X --exclude-from --from-file --to-file"),
        (Runs, "--diff-program"),
    ]),
    reads("sort", &[Read], &[
        (Text, "-k -S -t --key --field-separator --buffer-size --parallel"),
        (Read, "--files0-from --random-source"),
        (Write, "-o -T --output --temporary-directory"),
        (Runs, "--compress-program"),
    ]),
    reads("uniq", &[Read, Write], &[(Text, "-f -s -w --skip-fields --skip-chars --check-chars")]),
    reads("shuf", &[Guess], &[
        (Text, "-i -n --input-range --head-count"),
        (Read, "--random-source"),
        (Write, "-o --output"),
    ]),
    reads("iconv", &[Read], &[(Text, "-f -t --from-code --to-code"), (Write, "-o --output")]),
    reads("tee", &[Write], &[]),
    reads("date", &[Text], &[
        (Text, "-d --date"),
        (Suffix, "-I"),
        (Read, "-f -r --file --reference"),
        (Alters, "-s --set"),
    ]),
    reads("hostname", &[Subject], &[(Alters, "-F -b --file")]),
    reads("grep egrep fgrep zgrep zegrep zfgrep bzgrep xzgrep zstdgrep look", &[Pattern, Read], &[
        (Pattern, "-e --regexp"),
        (Source, "-f --file"),
        (Read, "--exclude-from"),
        (Flag, "--binary"),
        (Text, "-A -B -C -d -D -m --after-context --before-context --context --max-count \
                --include --exclude --exclude-dir --label"),
    ]),
    reads("rg", &[Pattern, Read], &[
        (Pattern, "-e --regexp"),
        (Source, "-f --file"),
        (NoPattern, "--files --type-list"),
        (Read, "--ignore-file"),
        (Runs, "--pre --hostname-bin"),
        (Flag, "--ignore"),
        (Text, "-A -B -C -d -E -g -j -m -M -r -t -T --after-context --before-context --context \
                --glob --iglob --max-count --max-depth --replace --type --type-not --type-add \
                --color --sort"),
    ]),
    reads("fd fdfind", &[Pattern, Read], &[
        (Text, "-d -e -E -S -t --max-depth --extension --exclude --size --type"),
        (Macro, "-x -X --exec --exec-batch"),
    ]),
    reads("sed", &[Sed, Read], &[
        (Sed, "-e --expression"),
        (Source, "-f --file"),
        (InPlace, "-i --in-place"),
        (Text, "-l"),
    ]),
    reads("awk gawk mawk nawk", &[Awk, Read], &[
        (Awk, "-e --source"),
        (Source, "-f -E --file --exec"),
        (Text, "-F -v --field-separator --assign"),
        (Subject, "-i -l -W --include --load"),
        (Alters, "-d -o -p --dump-variables --pretty-print --profile"),
    ]),
    reads("jq", &[Pattern, Read], &[
        (NoPattern, "-f --from-file"),
        (Pair, "--arg --argjson"),
        (NamedFile, "--slurpfile --rawfile"),
        (Text, "--indent"),
        (Read, "-L"),
        (Flag, "--slurp"),
    ]),
];

#[rustfmt::skip]
pub(super) const WRITERS: &[Program] = &[
    // Like tee, these change only the paths that they name. In the private folder a reader can run
    // them, but set no mode.
    reads("mkdir rmdir mkfifo", &[Write], &[(Subject, "-m --mode")]),
    reads("truncate", &[Write], &[(Text, "-s --size"), (Read, "-r --reference")]),
    reads("mktemp", &[Guess], &[
        (Write, "-p"),
        (Suffix, "--tmpdir"),
        (Flag, "-t"),
        (Text, "--suffix"),
    ]).with(Grammar::Mktemp),
    reads("cp", &[Copied], &[
        (Write, "-t --target-directory"),
        (Text, "-S --suffix"),
        (Alters, "-a -l -p -r -R -s --archive --link --preserve --recursive --symbolic-link"),
    ]),
    reads("mv", &[Write], &[(Write, "-t --target-directory"), (Text, "-S --suffix")]),
    changes("touch", &[Write], &[(Text, "-d -t --date"), (Read, "-r --reference")]),
    changes("chmod chown chgrp", &[Write], &[(Read, "--reference")]),
    changes("fallocate", &[Write], &[(Text, "-l -o --length --offset")]),
    changes("link install", &[Copied], &[
        (Write, "-t --target-directory"),
        (Text, "-m -S --mode --suffix"),
        (Flag, "--strip"),
        (Runs, "--strip-program"),
    ]),
    changes("ln", &[Copied], &[
        (Write, "-t --target-directory"),
        (Text, "-S --suffix"),
    ]).with(Grammar::Ln),
    changes("split", &[Read, Write], &[(Text, "-a -b -C -l -n -t"), (Macro, "--filter")]),
    changes("csplit", &[Read, Text], &[(Write, "-f --prefix"), (Text, "-b -n")]),
    changes("patch", &[Write, Read], &[
        (Folder, "-d --directory"),
        (Read, "-i --input"),
        (Write, "-o -r --output"),
        (Text, "-p -F"),
    ]),
    changes("dos2unix unix2dos", &[Write], &[]),
    changes("sync", &[Guess], &[]),
    reads("dd", &[Text], &[(Read, "--if"), (Write, "--of")]).with(Grammar::Dd),
    changes("tar", &[Read], &[
        (Lists, "-t -d -O --list --diff --compare --to-stdout"),
        (Packs, "-c --create"),
        (Alters, "-r -u -A --append --update --delete --remove-files"),
        (Archive, "-f --file"),
        (Read, "-T -X --files-from --exclude-from"),
        (Write, "-g --listed-incremental --index-file"),
        (Folder, "-C --directory"),
        (Text, "-b -H --exclude --transform --xform --strip-components"),
        (Flag, "--checkpoint"),
        (Runs, "-I -F --use-compress-program --to-command --checkpoint-action --info-script \
                --new-volume-script --rsh-command --rmt-command"),
    ]).with(Grammar::Tar),
    reads("gzip gunzip pigz bzip2 bunzip2 xz unxz zstd unzstd", &[Replaced], &[
        (Lists, "-c -l -t --stdout --to-stdout --list --test"),
        (Write, "-o"),
        (Text, "-S --suffix"),
    ]),
    changes("zip", &[Write, Read], &[(Text, "-x -i"), (Hides, "-T")]),
    changes("unzip", &[Read, Text], &[(Lists, "-c -l -p -t -v -Z"), (Write, "-d")]),
    changes("openssl", &[Verb], &[]),
    reads("openssl:version openssl:dgst openssl:md5 openssl:sha1 openssl:sha256 openssl:sha512 \
           openssl:base64 openssl:rand", &[Read], &[
        (Read, "-in"),
        (Write, "-out"),
        (Text, "-hmac"),
        (Runs, "-engine -provider"),
    ]),
    changes("python", &[Guess], &[(Code, "-c"), (Text, "-m -W -X")]),
    changes("node nodejs deno bun php lua", &[Guess], &[(Code, "-e -p -r --eval --print")]),
    changes("perl ruby", &[Guess], &[(Code, "-e -E"), (Suffix, "-F -i -m -M"), (Guess, "-I")]),
    changes("make gmake ninja", &[Guess], &[
        (Folder, "-C --directory"),
        (Read, "-f --file --makefile"),
    ]),
    changes("cc c++ gcc g++ clang clang++ cpp as ld ar ranlib strip objcopy rustc", &[Guess], &[
        (Write, "-o"),
        (Text, "-D -W"),
        (Guess, "-I -L"),
    ]),
    changes("cargo rustfmt go gofmt cmake ctest meson pkg-config java javac mvn gradle dotnet \
             npm npx pnpm yarn tsc eslint prettier pip pytest ruff black mypy tox sqlite \
             shellcheck yq just jar tclsh ed rename cpio autoconf automake autoreconf bison flex \
             m4 gcov clang-format flake8 pylint isort coverage jest vitest gem rake",
            &[Guess], &[]),
    changes("uv poetry bundle", &[Verb], &[]),
    changes("uv:run poetry:run bundle:exec", &[Command], &[
        (Text, "-p --python --with --extra --group --package"),
    ]),
    unlisted("rm unlink shred", &[Write], &[]),
    unlisted("curl", &[Guess], &[
        (Write, "-o -c -D --output --cookie-jar --dump-header"),
        (Read, "-T -K --upload-file --config"),
        (Text, "-A -e -H -u -w -X --header --request"),
        (Flag, "--head"),
        (Guess, "-d -F --cookie"),
    ]),
    unlisted("wget", &[Text], &[
        (Write, "-O -o -P --output-document --directory-prefix"),
        (Read, "-i --input-file --post-file"),
    ]),
];
