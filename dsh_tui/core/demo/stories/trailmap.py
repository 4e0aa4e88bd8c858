"""A TypeScript map app. One session crashed, and was repaired and continued."""

from ..calls import ScriptedCall, bash, edit, read
from ..script import DAY, HOUR, Script

CWD = "/home/dev/trailmap"


def sessions(now: int) -> list[Script]:
    return [_leak(now - 23 * DAY - 5 * HOUR), _bundle(now - 9 * DAY - HOUR)]


def _bundle(start: int) -> Script:
    s = Script("Shrink the 2 MB map bundle", CWD, start)
    s.ask("The first load takes eleven seconds on a phone in the hills. Make the bundle smaller.")
    s.step(
        bash(
            "npm run build -- --report",
            "See what is in the bundle",
            """
            «dim:dist/assets/»«cyan:index.js»   «yellow:2,114 kB»
              maplibre-gl       803 kB
              plotly.js-basic   998 kB
              @turf/turf        241 kB
              src                72 kB
            «yellow:(!) Some chunks are larger than 500 kB»
            """,
            seconds=14,
        ),
        think="Measure first. The map library has to stay, but the rest may not be needed at once.",
    )
    swap = bash("npm remove @turf/turf && npm install @turf/length", "Keep only the part we use")
    [id] = s.reply(swap, say="We use one function from Turf, and the chart only on one tab.")
    s.start(id, swap)
    s.recover(after=47 * 60)
    s.ask("My laptop's battery died. Where were we?", after=12)
    s.step(
        bash(
            "npm ls --depth 0 | grep turf",
            "Check how far the install got",
            "└── «red:UNMET DEPENDENCY» @turf/length@^7.2.0",
            seconds=0.9,
        ),
        think="""
            The npm command was interrupted and its outcome is unknown. It may have changed half of
            node_modules, so I'll look before running anything again.
        """,
    )
    s.step(
        bash("npm install", "Finish the install", "added 4 packages in 3s", seconds=3.3),
        edit(
            "src/TrailPanel.tsx",
            """
            -import { length } from "@turf/turf";
            -import ElevationChart from "./ElevationChart";
            +import { length } from "@turf/length";
            +import { lazy } from "react";
            +
            +const ElevationChart = lazy(() => import("./ElevationChart"));
            """,
        ),
        bash(
            "npm run build",
            "Build again",
            """
            «dim:dist/assets/»«cyan:index.js»            «green:881 kB»
            «dim:dist/assets/»«cyan:ElevationChart.js»   1,001 kB
            «green:✓ built in 11.2s»
            """,
            seconds=11.6,
        ),
        say="The old package was removed, but the new one never arrived. I'll finish from there.",
    )
    s.answer("""
        The first load is down from **2,114 kB to 881 kB**.

        - The elevation chart now loads when its tab is opened.
        - `@turf/length` replaces the whole of Turf.

        Nearly all that is left is the map renderer.
    """)
    return s


def _leak(start: int) -> Script:
    s = Script("Why does the map drain the battery?", CWD, start)
    s.ask("Hikers say the app keeps using GPS after they leave the map screen. Any idea why?")
    missing = "src/usePosition.ts does not exist"
    s.step(
        ScriptedCall("read", {"file_path": "src/usePosition.ts"}, missing, is_error=True),
        think="Probably a watchPosition that is never cleared. There should be a hook for it.",
    )
    s.step(
        read(
            "src/hooks/usePosition.ts",
            """
            export function usePosition() {
              const [position, setPosition] = useState<GeolocationPosition>();
              useEffect(() => {
                navigator.geolocation.watchPosition(setPosition, null, PRECISE);
              }, []);
              return position;
            }
            """,
        )
    )
    s.answer("""
        `usePosition` starts a GPS watch and never stops it, so **every visit to the map adds
        one more**. Return a cleanup from the effect:

        ```ts
        useEffect(() => {
          const id = navigator.geolocation.watchPosition(setPosition, null, PRECISE);
          return () => navigator.geolocation.clearWatch(id);
        }, []);
        ```

        I haven't changed the file, since you only asked why.
    """)
    return s
